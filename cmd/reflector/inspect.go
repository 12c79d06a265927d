package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/inspect"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// inspection is the options of the commands that only read.
type inspection struct {
	*options
	getenv func(string) string

	namespace, output string
	allNamespaces     bool
	// only, if set, is the one kind that the command is about.
	only plan.Kind
}

// report is what such a command prints, as text or as JSON.
type report interface {
	Print(*inspect.Page)
}

func (i *inspection) statusCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "status", Short: "Show each source, how many of its mirrors are in sync, and each problem", Args: cobra.NoArgs,
		Long: "Show each source, how many of its mirrors are in sync, and each problem.\n\nExits 0 if all is in sync, 1 if not, and 2 on an error.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return i.run(cmd, func(ctx context.Context, p process) (report, bool, error) {
				status, err := inspect.TakeStatus(ctx, p.view, i.filter())
				status.Unabridged = all
				return status, status.InSync, err
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every source and problem, however many")
	return i.withFilter(cmd)
}

func (i *inspection) planCommand() *cobra.Command {
	return i.withFilter(&cobra.Command{
		Use: "plan", Short: "Show each write that the controller would make now", Args: cobra.NoArgs,
		Long: "Show each write that the controller would make now.\n\nExits 0 if there is none, 1 if there are some, and 2 on an error.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return i.run(cmd, func(ctx context.Context, p process) (report, bool, error) {
				forecast, err := inspect.TakeForecast(ctx, p.view, i.filter())
				return forecast, len(forecast.Changes) == 0, err
			})
		},
	})
}

func (i *inspection) explainCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use: "explain (secret|configmap) NAME", Short: "Say why an object is or is not mirrored, and what would change that",
		Example:           "  reflector explain secret wildcard-tls -n vault --to app\n  reflector explain cm/settings -n app",
		ValidArgsFunction: i.completeObject,
		RunE: func(cmd *cobra.Command, args []string) error {
			kind, name, err := parseObject(args)
			if err != nil {
				return err
			}
			i.only = kind
			return i.run(cmd, func(ctx context.Context, p process) (report, bool, error) {
				explanation, err := inspect.Explain(ctx, p.view, rules.Key{Namespace: i.namespaceIn(p), Name: name}, to)
				return explanation, true, err
			})
		},
	}
	cmd.Flags().Var(parsed(&to, "", "namespace", optionalName(validation.IsDNS1123Label)), "to", "say only how it stands with this namespace")
	_ = cmd.RegisterFlagCompletionFunc("to", i.completeNamespace)
	return i.withFlags(cmd, "the object's namespace (default: the context's)")
}

func (i *inspection) withFlags(cmd *cobra.Command, namespaceUsage string) *cobra.Command {
	cmd.Flags().VarP(parsed(&i.namespace, "", "namespace", optionalName(validation.IsDNS1123Label)), "namespace", "n", namespaceUsage)
	cmd.Flags().VarP(parsed(&i.output, "text", "format", oneOf("text", "json")), "output", "o", "text or json")
	_ = cmd.RegisterFlagCompletionFunc("namespace", i.completeNamespace)
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (i *inspection) withFilter(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&i.allNamespaces, "all-namespaces", "A", false, "ignore --namespace")
	return i.withFlags(cmd, "only the sources and mirrors in this namespace (default: all)")
}

func (i *inspection) filter() inspect.Filter {
	if i.allNamespaces {
		return ""
	}
	return inspect.Filter(i.namespace)
}

func (i *inspection) namespaceIn(p process) string {
	if i.namespace == "" {
		return p.cluster.Namespace
	}
	return i.namespace
}

// parseObject reads "secret NAME" or "secret/NAME".
func parseObject(args []string) (plan.Kind, string, error) {
	if len(args) == 1 {
		args = strings.SplitN(args[0], "/", 2)
	}
	if len(args) != 2 {
		return "", "", errors.New(`name one object, as in "secret NAME" or "configmap/NAME"`)
	}
	kind, err := parseKind(args[0])
	if err == nil && validation.IsDNS1123Subdomain(args[1]) != nil {
		err = fmt.Errorf("%q is not the name of an object; give its namespace with -n", args[1])
	}
	return kind, args[1], err
}

func (i *inspection) connect(cmd *cobra.Command) (process, error) {
	if err := i.complete(cmd.InheritedFlags(), i.getenv); err != nil {
		return process{}, err
	}
	if i.only != "" {
		if !slices.Contains(i.kinds, i.only) {
			return process{}, fmt.Errorf("--kinds leaves out %s, so they are not mirrored; add them to it", i.only.Resource())
		}
		i.kinds = []plan.Kind{i.only}
	}
	p, err := newProcess(i.options, slog.New(slog.DiscardHandler))
	if err != nil {
		return p, err
	}
	if err := p.cluster.Ping(cmd.Context()); err != nil {
		return p, fmt.Errorf("%w; check --kubeconfig and --context", err)
	}
	return p, nil
}

// run prints a report, and exits with exitFailed unless all is well.
func (i *inspection) run(cmd *cobra.Command, take func(context.Context, process) (r report, well bool, err error)) error {
	p, err := i.connect(cmd)
	if err != nil {
		return err
	}
	r, well, err := take(cmd.Context(), p)
	if err != nil {
		return err
	}
	if denied := p.view.Denied(); denied != nil {
		cmd.PrintErrf("warning: %v. Taking it that there are none.\n", denied)
	}
	out := cmd.OutOrStdout()
	if i.output == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(r)
	} else {
		file, isFile := out.(*os.File)
		page := &inspect.Page{Colour: isFile && term.IsTerminal(int(file.Fd())) && i.getenv("NO_COLOR") == "" && i.getenv("TERM") != "dumb"}
		r.Print(page)
		_, err = page.WriteTo(out)
	}
	if err == nil && !well {
		return exitError{status: exitFailed}
	}
	return err
}
