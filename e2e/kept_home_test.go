package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Each backup in testdata/homes was made by a released version and never changes; its script has what it must give.
func TestAKeptHomeOpens(t *testing.T) {
	params := scripts(filepath.Join("testdata", "homes", "scripts"))
	params.Setup = func(env *testscript.Env) error {
		return os.CopyFS(filepath.Join(env.WorkDir, "homes"), os.DirFS(filepath.Join("testdata", "homes")))
	}
	testscript.Run(t, params)
}
