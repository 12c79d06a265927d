// Package lint is "reflector lint".
package lint

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/manifest"
)

type runFlags struct {
	strict, ignoreNotChecked bool
	changedFrom              string
}

// New returns the subcommand.
func New(env *command.Env) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "lint PATH...",
		Short: "Find mistakes in the annotations in manifests, with no cluster",
		Long: "Find mistakes in the annotations in manifests, with no cluster. A path is a file, a folder or -.\n\n" +
			"Exits 0 if every annotation was checked and is right, 1 if not, and 2 if a path is empty or cannot be read.",
		Example: `  # Check every manifest in a folder
  reflector lint clusters/

  # Report only what a branch adds
  reflector lint --changed-from=origin/main .

  # Check what a chart renders, and fail on notes too
  helm template ./chart | reflector lint --strict -`,
		RunE: func(cmd *cobra.Command, paths []string) error { return run(cmd, env, paths, flags) },
	}
	cmd.Flags().BoolVar(&flags.strict, "strict", false, "exit 1 for notes too")
	cmd.Flags().StringVar(&flags.changedFrom, "changed-from", "", "a git ref; report only what it does not have too")
	command.AddIgnoreNotCheckedFlag(cmd, &flags.ignoreNotChecked)
	env.AddOutputFlag(cmd, "github")
	return cmd
}

func run(cmd *cobra.Command, env *command.Env, paths []string, flags runFlags) error {
	sourcesFile := env.Options.SourcesFile
	if len(paths) == 0 && sourcesFile == "" {
		return errors.New("name a file or a folder, or - for standard input")
	}
	var old []manifest.Finding
	if cmd.Flags().Changed("changed-from") {
		files, err := manifest.ReadAtRef(cmd.Context(), flags.changedFrom, paths, unknownNamespace)
		if err != nil {
			return fmt.Errorf("--changed-from: %w", err)
		}
		old = lint(files).Findings
	}
	files := manifest.Read(paths, cmd.InOrStdin(), unknownNamespace)
	if sourcesFile != "" {
		sources := manifest.ReadSources(sourcesFile)
		files.Objects = append(files.Objects, sources.Objects...)
		files.Findings = append(files.Findings, sources.Findings...)
	}

	report := lint(files)
	report.leaveOut(old)
	report.forGitHub = env.Output == "github"
	if err := env.Print(cmd, report); err != nil {
		return err
	}
	cmd.PrintErrln(report.summary())
	switch {
	case report.count(manifest.Broken) > 0:
		return command.ExitError{Status: command.ExitUsage}
	case report.count(manifest.Mistake) > 0,
		report.count(manifest.Unchecked) > 0 && !flags.ignoreNotChecked,
		report.count(manifest.Note) > 0 && flags.strict:
		return command.ExitError{Status: command.ExitFailed}
	default:
		return nil
	}
}
