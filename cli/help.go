package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addHelp adds the commands for help and completion, and makes every command answer a wrong call and a Tab alike.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  tarn help run"
			command.Args = knownTopic
		case "completion":
			command.Example = "  source <(tarn completion bash)\n  tarn completion fish > ~/.config/fish/completions/tarn.fish"
		}
		guide(command)
	}
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) { completeFlag(root, flag) })
}

func knownTopic(help *cobra.Command, topic []string) error {
	if _, rest, err := help.Root().Find(topic); err != nil || len(rest) > 0 {
		return fmt.Errorf("there is no command %q", strings.Join(topic, " "))
	}
	return nil
}

func guide(command *cobra.Command) {
	if command.HasSubCommands() {
		// Cobra checks the arguments only of a command that can run.
		command.Args = cobra.NoArgs
		command.RunE = func(group *cobra.Command, _ []string) error { return group.Help() }
	}
	if command.ValidArgsFunction == nil && !strings.Contains(command.Use, "FILE") {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) { completeFlag(command, flag) })
	for _, child := range command.Commands() {
		guide(child)
	}
}

// completeFlag offers a choice's values, and paths only where the flag's usage names a FILE or a DIR.
func completeFlag(command *cobra.Command, flag *pflag.Flag) {
	offer := cobra.NoFileCompletions
	placeholder, _ := pflag.UnquoteUsage(flag)
	if among, ok := flag.Value.(*choice); ok {
		offer = cobra.FixedCompletions(among.allowed, cobra.ShellCompDirectiveNoFileComp)
	} else if placeholder == "DIR" {
		offer = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	} else if placeholder == "FILE" {
		return
	}
	_ = command.RegisterFlagCompletionFunc(flag.Name, offer) // It fails only for a flag that has its completion already.
}

// completeCode offers folders and the files that hold code.
func completeCode(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"sql", "py", "ipynb"}, cobra.ShellCompDirectiveFilterFileExt
}

// arguments accepts from least to most arguments, and otherwise shows the command's form.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		form := command.Parent().CommandPath() + " " + command.Use
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; the form is: %s", form)
		case len(args) > most:
			return fmt.Errorf("%q is one argument too many; the form is: %s", args[most], form)
		default:
			return nil
		}
	}
}
