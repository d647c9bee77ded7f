package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"tarn/cli/project"
)

func initCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:     "init --name NAME",
		Short:   "Start a pipeline project in a new folder",
		Example: "  tarn init --name sales && cd sales && tarn run",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if name == "" {
				return wrongCallf("--name is needed")
			}
			if err := project.Create(name); err != nil {
				return err
			}
			fmt.Printf("Pipeline project '%s' created successfully. To run your pipeline:\ncd '%[1]s'\ntarn run\n", name)
			return nil
		},
	}
	command.Flags().StringVar(&name, "name", "", "the `NAME` of the pipeline and of its folder")
	return command
}
