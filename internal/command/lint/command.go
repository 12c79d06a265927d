// Package lint is "reflector lint".
package lint

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/manifest"
)

// New returns the subcommand.
func New(env *command.Env) *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use:   "lint PATH...",
		Short: "Find mistakes in the annotations in manifests, with no cluster",
		Long: "Find mistakes in the annotations in manifests, with no cluster. A path is a file, a folder or -.\n\n" +
			"Exits 0 if there is none, 1 if there are some, and 2 if a path cannot be read.",
		Example: `  # Check every manifest in a folder
  reflector lint clusters/

  # Check what a chart renders, and fail on notes too
  helm template ./chart | reflector lint --strict -`,
		RunE: func(cmd *cobra.Command, paths []string) error { return run(cmd, env, paths, strict) },
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 for notes too")
	env.AddOutputFlag(cmd, "text", "json", "github")
	return cmd
}

func run(cmd *cobra.Command, env *command.Env, paths []string, strict bool) error {
	sourcesFile := env.Options.SourcesFile
	if len(paths) == 0 && sourcesFile == "" {
		return errors.New("name a file or a folder, or - for standard input")
	}
	files := manifest.Read(paths, cmd.InOrStdin(), unknownNamespace)
	if sourcesFile != "" {
		sources := manifest.ReadSources(sourcesFile)
		files.Objects = append(files.Objects, sources.Objects...)
		files.Findings = append(files.Findings, sources.Findings...)
	}

	report := lint(files)
	report.forGitHub = env.Output == "github"
	if err := env.Print(cmd, report); err != nil {
		return err
	}
	cmd.PrintErrln(report.summary())
	switch {
	case report.count(manifest.Broken) > 0:
		return command.ExitError{Status: command.ExitUsage}
	case report.count(manifest.Mistake) > 0, strict && report.count(manifest.Note) > 0:
		return command.ExitError{Status: command.ExitFailed}
	default:
		return nil
	}
}
