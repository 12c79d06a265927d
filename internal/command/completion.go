package command

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
)

// CompleteContext completes the name of a context in the kubeconfig.
func (e *Env) CompleteContext(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return e.Options.Cluster.Contexts(), cobra.ShellCompDirectiveNoFileComp
}

// CompleteNamespace completes the name of a namespace.
func (e *Env) CompleteNamespace(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return e.names(cmd, object.KindNamespace, ""), cobra.ShellCompDirectiveNoFileComp
}

func (e *Env) completeObject(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
	var choices []string
	kind, _, slashed := strings.Cut(word, "/")
	switch {
	case len(args) == 1:
		choices = e.objectNames(cmd, args[0], "")
	case len(args) == 0 && slashed:
		choices = e.objectNames(cmd, kind, kind+"/")
	case len(args) == 0:
		choices = []string{object.KindSecret.Singular(), object.KindConfigMap.Singular()}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

func (e *Env) objectNames(cmd *cobra.Command, kindName, prefix string) []string {
	kind, err := app.ParseKind(kindName)
	if err != nil {
		return nil
	}
	return e.names(cmd, kind, prefix)
}

// names lists the objects of a kind, each after the prefix. Completion has no use for an error.
func (e *Env) names(cmd *cobra.Command, kind object.Kind, prefix string) (names []string) {
	hub, err := e.connect(cmd)
	if err != nil {
		return nil
	}
	client, conn, err := kube.Dial(hub, metadata.NewForConfigAndClient)
	if err != nil {
		return nil
	}
	var namespace string
	if kind != object.KindNamespace {
		namespace = cmp.Or(e.namespace, hub.Namespace)
	}
	resource := client.Resource(corev1.SchemeGroupVersion.WithResource(kind.Resource())).Namespace(namespace)
	request := kube.Request{Verb: "list", Resource: kind.Resource()}
	list, err := kube.Call(cmd.Context(), conn, request,
		func(ctx context.Context) (*metav1.PartialObjectMetadataList, error) {
			return resource.List(ctx, metav1.ListOptions{})
		})
	if err != nil {
		return nil
	}
	for _, item := range list.Items {
		names = append(names, prefix+item.Name)
	}
	return names
}
