package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/inspect"
	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// This file has the commands that read a cluster. inspect.go has what they share.

func (i *inspection) statusCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "status [secret/NAME]", Short: "Show each source, how many of its mirrors are in sync, and each problem",
		Long: "Show each source, how many of its mirrors are in sync, and each problem.\n\nExits 0 if all is in sync, 1 if not, and 2 on an error.",
		Example: `  # Check the whole cluster
  reflector status

  # Check one source and its mirrors
  reflector status secret/wildcard-tls -n vault`,
		Args: i.optionalObject, ValidArgsFunction: i.completeObject,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return i.run(cmd, func(ctx context.Context, p app) (report, bool, error) {
				status, err := inspect.TakeStatus(ctx, p.store, i.filter(p))
				status.Unabridged, status.Controller = all, i.controller
				return status, status.InSync, err
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every source and problem, however many")
	return i.withFilter(cmd)
}

func (i *inspection) mirrorsCommand() *cobra.Command {
	return i.withFilter(&cobra.Command{
		Use: "mirrors [secret/NAME]", Short: "List mirrors, and mirrors of mirrors, with their state and last write",
		Example: `  # Find every copy of one Secret
  reflector mirrors secret/wildcard-tls -n vault

  # List the mirrors that concern one namespace, as JSON
  reflector mirrors -n app -o json`,
		Args: i.optionalObject, ValidArgsFunction: i.completeObject,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return i.run(cmd, func(ctx context.Context, p app) (report, bool, error) {
				copies, err := inspect.ListCopies(ctx, p.store, i.filter(p))
				return copies, true, err
			})
		},
	})
}

func (i *inspection) planCommand() *cobra.Command {
	var paths []string
	cmd := &cobra.Command{
		Use: "plan [-f PATH]...", Short: "Show each write that the controller would make, now or once manifests are applied", Args: cobra.NoArgs,
		Long: "Show each write that the controller would make, now or once manifests are applied.\n\n" +
			"Exits 0 if nothing would change, 1 if something would, and 2 on an error.",
		Example: `  # See what a first start of the controller would write
  reflector plan

  # See who would gain or lose access if these manifests were applied
  kustomize build clusters/prod | reflector plan -f -`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var files *manifest.Files
			return i.run(cmd, func(ctx context.Context, p app) (_ report, _ bool, err error) {
				var forecast *inspect.Forecast
				if paths == nil {
					forecast, err = inspect.TakeForecast(ctx, p.store, i.filter(p))
				} else if files, err = i.readManifests(cmd, paths, i.namespaceIn(p)); err == nil {
					forecast, err = inspect.ForecastApply(ctx, p.store, files.Objects)
				}
				return forecast, err == nil && forecast.Empty(), err
			})
		},
	}
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "a file, a folder or - with manifests; -n is then the namespace of those that name none")
	return i.withFilter(cmd)
}

// readManifests fails unless all of them could be applied.
func (i *inspection) readManifests(cmd *cobra.Command, paths []string, namespace string) (*manifest.Files, error) {
	files := manifest.Read(paths, cmd.InOrStdin(), namespace)
	for _, finding := range files.Findings {
		if finding.Unusable {
			return nil, errors.New(finding.String())
		}
		i.warnings = append(i.warnings, finding.String())
	}
	declared := map[rules.Ref]*manifest.Object{}
	files.Objects = slices.DeleteFunc(files.Objects, func(o *manifest.Object) bool {
		if !o.Named() {
			i.warnings = append(i.warnings, fmt.Sprintf("%s: %s is no valid name, so this object is passed over", o.Place, rules.Quote(o.Ref.Path())))
		} else if earlier := declared[o.Ref]; earlier != nil && earlier.Template == o.Template {
			i.warnings = append(i.warnings, fmt.Sprintf("%s is declared at %s and again at %s, and only the later counts", o.Ref, earlier.Place, o.Place))
		}
		declared[o.Ref] = o
		return !o.Named()
	})
	if slices.ContainsFunc(files.Objects, func(o *manifest.Object) bool { return o.Template == manifest.Declared }) {
		i.warnings = append(i.warnings, "-f passes over declared sources; to see what they would change, give their file as --sources-file")
	}
	if len(files.Objects) == 0 {
		i.warnings = append(i.warnings, "the manifests declare no Secret, ConfigMap or Namespace, and no template of one")
	}
	return files, nil
}

func (i *inspection) explainCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use: "explain (secret|configmap) NAME", Short: "Say why an object is or is not mirrored, and what would change that",
		Example: `  # Ask why the namespace app has no copy of a Secret
  reflector explain secret wildcard-tls -n vault --to app

  # Ask where a ConfigMap gets its data from
  reflector explain cm/settings -n app`,
		Args: i.oneObject, ValidArgsFunction: i.completeObject,
		RunE: func(cmd *cobra.Command, _ []string) error {
			i.asTenant = func(ctx context.Context, p app) (report, bool, error) {
				explanation, err := inspect.ExplainLocally(ctx, p.store, i.objectIn(p), to)
				return explanation, true, err
			}
			return i.run(cmd, func(ctx context.Context, p app) (report, bool, error) {
				explanation, err := inspect.Explain(ctx, p.store, i.objectIn(p), to)
				return explanation, true, err
			})
		},
	}
	cmd.Flags().Var(parsed(&to, "", "namespace", optionalName(validation.IsDNS1123Label)), "to", "say only how it stands with this namespace")
	_ = cmd.RegisterFlagCompletionFunc("to", i.completeNamespace)
	return i.withFlags(cmd, objectsNamespace)
}

func (i *inspection) waitCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "wait secret/NAME", Short: "Wait until every mirror of a source holds its present content",
		Long: "Wait until every mirror of a source holds its present content. Mirrors of mirrors count too.\n\n" +
			"Exits 0 once they do. At the timeout it names each one that does not, and exits 1. Exits 2 on an error.",
		Example: `  # Revoke the old password only once every mirror has the new one
  reflector wait secret/db -n vault --timeout=2m && revoke-old-password`,
		Args: i.oneObject, ValidArgsFunction: i.completeObject,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return i.run(cmd, func(ctx context.Context, p app) (report, bool, error) {
				show := func(string) {}
				if i.isTerminal(cmd.ErrOrStderr()) {
					show = func(line string) { cmd.PrintErr("\r\x1b[K", line) }
				}
				defer show("")
				if p.store.Scope().Watched != nil {
					i.warnings = append(i.warnings, "copies outside --watch-namespaces were not looked for")
				}
				arrival, err := inspect.Wait(ctx, p.store, i.objectIn(p), timeout, p.watch, func(a *inspect.Arrival) { show(a.Progress()) })
				if err == nil && i.missesConfigMaps(p) {
					err = errors.New(i.otherKindUnseen)
				}
				return arrival, err == nil && arrival.Arrived, err
			})
		},
	}
	cmd.Flags().Var(parsed(&timeout, "5m", "duration", parseDuration), "timeout", "how long to wait; 0s looks once")
	return i.withFlags(cmd, objectsNamespace)
}

func (i *inspection) lintCommand() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use: "lint PATH...", Short: "Find mistakes in the annotations in manifests, with no cluster",
		Long: "Find mistakes in the annotations in manifests, with no cluster. A path is a file, a folder or -.\n\n" +
			"Exits 0 if there is none, 1 if there are some, and 2 if a path cannot be read.",
		Example: `  # Check every manifest in a folder
  reflector lint clusters/

  # Check what a chart renders, and fail on notes too
  helm template ./chart | reflector lint --strict -`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 && i.sourcesFile == "" {
				return errors.New("name a file or a folder, or - for standard input")
			}
			files := manifest.Read(paths, cmd.InOrStdin(), inspect.UnknownNamespace)
			if i.sourcesFile != "" {
				sources := manifest.ReadSources(i.sourcesFile)
				files.Objects, files.Findings = append(files.Objects, sources.Objects...), append(files.Findings, sources.Findings...)
			}
			findings := inspect.Lint(files)
			var r report = findings
			if i.output == "github" {
				r = printFunc(findings.PrintForGitHub)
			}
			if err := i.print(cmd, r); err != nil {
				return err
			}
			switch cmd.PrintErrln(findings.Summary()); {
			case findings.Has(manifest.Broken):
				return exitError{status: exitUsage}
			case findings.Has(manifest.Mistake), strict && findings.Has(manifest.Note):
				return exitError{status: exitFailed}
			default:
				return nil
			}
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 for notes too")
	return i.withOutput(cmd, "text", "json", "github")
}
