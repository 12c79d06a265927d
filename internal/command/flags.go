package command

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/object"
)

// AddClusterFlags adds what every subcommand has that reads a cluster: kubectl's connection flags, and --output.
func (e *Env) AddClusterFlags(cmd *cobra.Command) {
	e.Options.AddConnectionFlags(cmd.Flags())
	e.AddOutputFlag(cmd)
}

// AddOutputFlag adds --output, with the formats that every report has, and any more.
func (e *Env) AddOutputFlag(cmd *cobra.Command, more ...string) {
	formats := append([]string{"text", "json", "yaml"}, more...)
	value := app.Parsed(&e.Output, formats[0], "format", app.OneOf(formats...))
	cmd.Flags().VarP(value, "output", "o", strings.Join(formats, " or "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

// AddIgnoreNotCheckedFlag adds --ignore-not-checked.
func AddIgnoreNotCheckedFlag(cmd *cobra.Command, target *bool) {
	cmd.Flags().BoolVar(target, "ignore-not-checked", false, "name what could not be checked, but do not exit 1 for it")
}

// TakeObject makes the subcommand about the one object that its arguments name.
func (e *Env) TakeObject(cmd *cobra.Command) {
	cmd.Args = e.parseObject
	cmd.ValidArgsFunction = e.completeObject
	e.addNamespaceFlag(cmd, "the object's namespace (default: the context's)")
	e.AddClusterFlags(cmd)
}

// TakeFilter makes the subcommand about the whole cluster, or about the namespace that its flags name.
func (e *Env) TakeFilter(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&e.allNamespaces, "all-namespaces", "A", false, "ignore --namespace")
	e.addNamespaceFlag(cmd, "the namespace of the object named, or else the only one to show (default: all)")
	e.AddClusterFlags(cmd)
}

// TakeFilterOrObject is TakeFilter for a subcommand whose arguments may name one object.
func (e *Env) TakeFilterOrObject(cmd *cobra.Command) {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return e.parseObject(cmd, args)
	}
	cmd.ValidArgsFunction = e.completeObject
	e.TakeFilter(cmd)
}

func (e *Env) addNamespaceFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().VarP(app.Namespace(&e.namespace), "namespace", "n", usage)
	_ = cmd.RegisterFlagCompletionFunc("namespace", e.CompleteNamespace)
}

// parseObject reads "secret NAME" or "secret/NAME".
func (e *Env) parseObject(_ *cobra.Command, args []string) error {
	if len(args) == 1 {
		args = strings.SplitN(args[0], "/", 2)
	}
	if len(args) != 2 {
		return errors.New(`name one object, as in "secret NAME" or "configmap/NAME"`)
	}
	kind, err := app.ParseKind(args[0])
	if err != nil {
		return err
	}
	if validation.IsDNS1123Subdomain(args[1]) != nil {
		return fmt.Errorf("%q is not the name of an object; give its namespace with -n", args[1])
	}
	e.object = object.Ref{Kind: kind, Name: args[1]}
	return nil
}

// Namespace is --namespace, or else the context's namespace.
func (e *Env) Namespace(view *survey.View) string { return cmp.Or(e.namespace, view.Server.Namespace) }

// Object is the object that the arguments name.
func (e *Env) Object(view *survey.View) object.Ref {
	return e.object.At(e.Namespace(view), e.object.Name)
}

// AskAboutAllNamespaces is --all-namespaces, for a subcommand that has another use for --namespace.
func (e *Env) AskAboutAllNamespaces() { e.allNamespaces = true }

// Filter is what the flags and the arguments ask about.
func (e *Env) Filter(view *survey.View) survey.Filter {
	switch {
	case !e.object.IsZero():
		return survey.Filter{Object: e.Object(view)}
	case e.allNamespaces:
		return survey.Filter{}
	default:
		return survey.Filter{Namespace: e.namespace}
	}
}
