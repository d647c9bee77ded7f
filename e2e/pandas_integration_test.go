//go:build integration

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestIntegrationPandasGivesPySparksAnswers(t *testing.T) {
	t.Parallel()
	replayPrograms(t, filepath.Join(os.Getenv("TARN_TOOLS"), "bin", "python"), "--pandas")
}
