package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/inspect"
	"github.com/reflector/reflector/internal/mirror/plan"
)

func (i *inspection) completeContext(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return i.cluster.Contexts(), cobra.ShellCompDirectiveNoFileComp
}

func (i *inspection) completeNamespace(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if p, err := i.connect(cmd); err == nil {
		names = inspect.Names(cmd.Context(), p.cluster, "namespaces", "")
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (i *inspection) completeObject(cmd *cobra.Command, args []string, word string) (choices []string, _ cobra.ShellCompDirective) {
	switch kind, _, slashed := strings.Cut(word, "/"); {
	case len(args) == 1:
		choices = i.objects(cmd, args[0], "")
	case len(args) == 0 && slashed:
		choices = i.objects(cmd, kind, kind+"/")
	case len(args) == 0:
		choices = []string{plan.Secret.Singular(), plan.ConfigMap.Singular()}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

func (i *inspection) objects(cmd *cobra.Command, kindName, prefix string) (choices []string) {
	kind, err := parseKind(kindName)
	if err != nil {
		return nil
	}
	if p, err := i.connect(cmd); err == nil {
		for _, name := range inspect.Names(cmd.Context(), p.cluster, kind.Resource(), i.namespaceIn(p)) {
			choices = append(choices, prefix+name)
		}
	}
	return choices
}
