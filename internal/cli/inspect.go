package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/inspect"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// inspection is what the commands that only read have in common.
type inspection struct {
	*options
	getenv func(string) string

	namespace, output string
	allNamespaces     bool
	// object is the one that the command is about, if any. It has no namespace yet.
	object rules.Ref
	// asTenant, if set, makes the report for a user who may not list the cluster.
	asTenant reporter

	// otherKindUnseen is set if the user may list only the object's own kind.
	otherKindUnseen string

	// controller is nil unless its Lease was found. note says how that went.
	controller *inspect.Controller
	note       string
}

// report is what such a command prints, as text or as JSON.
type report interface {
	Print(*inspect.Page)
}

type printFunc func(*inspect.Page)

func (f printFunc) Print(p *inspect.Page) { f(p) }

// reporter makes a report, and says whether all is well.
type reporter func(context.Context, app) (r report, well bool, err error)

const objectsNamespace = "the object's namespace (default: the context's)"

func (i *inspection) withOutput(cmd *cobra.Command, formats ...string) *cobra.Command {
	cmd.Flags().VarP(parsed(&i.output, "text", "format", oneOf(formats...)), "output", "o", strings.Join(formats, " or "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (i *inspection) withFlags(cmd *cobra.Command, namespaceUsage string) *cobra.Command {
	cmd.Flags().VarP(parsed(&i.namespace, "", "namespace", optionalName(validation.IsDNS1123Label)), "namespace", "n", namespaceUsage)
	_ = cmd.RegisterFlagCompletionFunc("namespace", i.completeNamespace)
	return i.withOutput(cmd, "text", "json")
}

func (i *inspection) withFilter(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&i.allNamespaces, "all-namespaces", "A", false, "ignore --namespace")
	return i.withFlags(cmd, "the namespace of the object named, or else the only one to show (default: all)")
}

func (i *inspection) filter(p app) inspect.Filter {
	switch {
	case !i.object.IsZero():
		return inspect.Filter{Object: i.objectIn(p)}
	case i.allNamespaces:
		return inspect.Filter{}
	default:
		return inspect.Filter{Namespace: i.namespace}
	}
}

func (i *inspection) namespaceIn(p app) string { return cmp.Or(i.namespace, p.cluster.Namespace) }

func (i *inspection) objectIn(p app) rules.Ref { return i.object.At(i.namespaceIn(p), i.object.Name) }

// oneObject reads "secret NAME" or "secret/NAME".
func (i *inspection) oneObject(_ *cobra.Command, args []string) (err error) {
	if len(args) == 1 {
		args = strings.SplitN(args[0], "/", 2)
	}
	if len(args) != 2 {
		return errors.New(`name one object, as in "secret NAME" or "configmap/NAME"`)
	}
	if i.object.Kind, err = parseKind(args[0]); err == nil && validation.IsDNS1123Subdomain(args[1]) != nil {
		err = fmt.Errorf("%q is not the name of an object; give its namespace with -n", args[1])
	}
	i.object.Name = args[1]
	return err
}

func (i *inspection) optionalObject(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return i.oneObject(cmd, args)
}

func (i *inspection) connect(cmd *cobra.Command) (app, error) {
	i.readOnly = true
	if err := i.complete(cmd.InheritedFlags(), i.getenv); err != nil {
		return app{}, err
	}
	p, err := newApp(i.options, slog.New(slog.DiscardHandler))
	if err != nil {
		return p, err
	}
	if err := p.cluster.Ping(cmd.Context()); err != nil {
		return p, fmt.Errorf("%w; check --kubeconfig and --context", err)
	}
	return p, nil
}

// take makes the report from as much of the cluster as the user may see.
func (i *inspection) take(ctx context.Context, take reporter) (r report, well bool, err error) {
	kind := i.object.Kind
	if kind != "" && !slices.Contains(i.scope.Kinds, kind) {
		return nil, false, fmt.Errorf("--kinds leaves out %s, so they are not mirrored; add them to it", kind.Resource())
	}
	try := func(take reporter) (forbidden bool) {
		var p app
		if p, err = newApp(i.options, slog.New(slog.DiscardHandler)); err == nil {
			p, err = p.withClusters(i.options)
		}
		if err != nil {
			return false
		}
		if p.clusters != nil {
			p.clusters.List(ctx)
		}
		if r, well, err = take(ctx, p); err == nil {
			i.addBlindSpots(p)
		}
		return kube.ClassOf(err) == kube.Forbidden
	}
	forbidden := try(take)
	if forbidden && kind != "" && len(i.scope.Kinds) > 1 {
		i.scope.Kinds, i.otherKindUnseen = []rules.Kind{kind}, fmt.Sprintf("did not look at %s: %v", i.object.OtherKind().Kind.Resource(), err)
		forbidden = try(take)
	}
	if forbidden && i.asTenant != nil {
		try(i.asTenant)
	}
	return r, well, err
}

// missesConfigMaps reports whether the object may have copies among the ConfigMaps, which the user may not list.
func (i *inspection) missesConfigMaps(p app) bool {
	if i.otherKindUnseen == "" {
		return false
	}
	source, _ := p.store.Object(i.objectIn(p))
	return source != nil && rules.ConfigMapKeys.In(source.Annotations) != ""
}

// addBlindSpots warns of what a report has not seen.
func (i *inspection) addBlindSpots(p app) {
	if denied := p.store.Denied(); denied != nil {
		i.warnings = append(i.warnings, fmt.Sprintf("%v. Taking it that there are none.", denied))
	}
	if i.missesConfigMaps(p) {
		i.warnings = append(i.warnings, i.otherKindUnseen)
	}
	i.warnings = append(i.warnings, inspect.NotLookedAt(p.store, i.filter(p).Object)...)
}

// run prints a report, and exits with exitFailed unless all is well.
func (i *inspection) run(cmd *cobra.Command, take reporter) error {
	p, err := i.connect(cmd)
	if err != nil {
		return err
	}
	i.findController(cmd.Context(), p.cluster, cmd.InheritedFlags())
	r, well, err := i.take(cmd.Context(), take)
	if err != nil {
		return err
	}
	cmd.PrintErrln("note:", i.note)
	for _, warning := range slices.Compact(i.warnings) {
		cmd.PrintErrln("warning:", warning)
	}
	if err := i.print(cmd, r); err != nil || well {
		return err
	}
	return exitError{status: exitFailed}
}

func (i *inspection) print(cmd *cobra.Command, r report) error {
	out := cmd.OutOrStdout()
	if i.output == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	}
	page := &inspect.Page{Colour: i.isTerminal(out) && i.getenv("NO_COLOR") == ""}
	r.Print(page)
	_, err := page.WriteTo(out)
	return err
}

func (i *inspection) isTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && i.getenv("TERM") != "dumb"
}
