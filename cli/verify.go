package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"tarn/kernel"
)

func verifyCommand(g *globals) *cobra.Command {
	var source pipelineFlags
	command := &cobra.Command{
		Use:   "verify [PATH... | --spec FILE]",
		Short: "Recompute a pipeline's materialized views and compare them with what is stored",
		Long: `Recompute a pipeline's materialized views and compare them with what is stored. Nothing is written.
The exit status is 1 when a view differs.`,
		Example: "  tarn verify shop.sql",
		RunE: func(command *cobra.Command, paths []string) error {
			pipeline, err := source.load(paths)
			if err != nil {
				return err
			}
			return g.withSession(command.Context(), func(session *kernel.Session) error {
				results, err := session.Verify(command.Context(), pipeline)
				if err == nil && len(results) == 0 {
					fmt.Println("The pipeline has no materialized views.")
				}
				for _, result := range results {
					switch {
					case result.Unchecked != "":
						fmt.Printf("%s  NOT CHECKED  %s\n", result.Name, result.Unchecked)
					case result.Missing+result.Extra > 0:
						fmt.Printf("%s  DIFFERS  %d rows missing, %d extra. A full refresh rebuilds it.\n", result.Name, result.Missing, result.Extra)
						err = errReported
					default:
						fmt.Printf("%s  MATCHES  %d rows\n", result.Name, result.Stored)
					}
				}
				return err
			})
		},
	}
	source.register(command)
	return command
}
