// Command tarn is the notebook server, the pipeline runner and the SQL shell in one binary.
package main

import (
	"os"
	_ "time/tzdata" // Time zones must not depend on the machine.

	"tarn/cli"
	"tarn/frontend"
)

// version is set by the Makefile.
var version = "dev"

func main() {
	os.Exit(cli.Program{Version: version, Frontend: frontend.Files()}.Main(os.Args[1:]))
}
