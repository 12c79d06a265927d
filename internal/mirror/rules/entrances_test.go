package rules

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/object"
)

func TestEntrances(t *testing.T) {
	list, selector := annotation.AllowedNamespaces, annotation.AllowedSelector
	for _, row := range []struct {
		key  annotation.Key
		text string
		want Entrances
	}{
		{list, "", Entrances{Everyone: true}},
		{list, "b, a, (x|y)-[12]", Entrances{Names: []string{"a", "b", "x-1", "x-2", "y-1", "y-2"}}},
		{list, `team-.*, *, t\d+, Upper`, Entrances{Patterns: []string{"team-.*", `t\d+`}}},
		{selector, "env!=prod", Entrances{Selector: selector, ByLabel: true}},
		{selector, "kubernetes.io/metadata.name in (a)", Entrances{Names: []string{"a"}}},
		{selector, "kubernetes.io/metadata.name!=a", Entrances{Selector: selector}},
		{selector, "==", Entrances{}},
		{annotation.AutoSelector, "env", Entrances{Selector: annotation.AutoSelector, ByLabel: true}},
	} {
		annotations := map[string]string{string(annotation.Allowed): "true", string(row.key): row.text}
		have := ParseIn(object.Ref{Kind: object.KindSecret}, annotations, "").Source.Entrances()
		have.List = ""
		assert.ElementsMatch(t, row.want.Names, have.Names, row.text)
		have.Names = row.want.Names
		assert.Equal(t, row.want, have, row.text)
	}
}
