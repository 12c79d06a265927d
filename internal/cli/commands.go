package cli

import (
	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/access"
	"github.com/reflector/reflector/internal/command/adopt"
	"github.com/reflector/reflector/internal/command/consumers"
	"github.com/reflector/reflector/internal/command/explain"
	"github.com/reflector/reflector/internal/command/lint"
	"github.com/reflector/reflector/internal/command/mirrors"
	"github.com/reflector/reflector/internal/command/plan"
	"github.com/reflector/reflector/internal/command/status"
	"github.com/reflector/reflector/internal/command/wait"
)

// subcommands lists every subcommand. Each is a package of its own, under internal/command.
func subcommands(env *command.Env) []*cobra.Command {
	return []*cobra.Command{
		status.New(env),
		plan.New(env),
		explain.New(env),
		mirrors.New(env),
		access.New(env),
		consumers.New(env),
		wait.New(env),
		lint.New(env),
		adopt.New(env),
		newVersionCommand(env.Options.Version),
	}
}

// addCompletionCommand adds cobra's own, with an example. It must follow SetOut, as cobra binds the output here.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Example = `  # Complete commands, namespaces and object names in this shell
  source <(reflector completion bash)`
	}
}
