package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/inspect"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// addCompletionCommand adds cobra's own, with an example. It must follow SetOut, as cobra binds the output here.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Example = `  # Complete commands, namespaces and object names in this shell
  source <(reflector completion bash)`
	}
}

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
		choices = []string{rules.KindSecret.Singular(), rules.KindConfigMap.Singular()}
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
