package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFlagThatLeavesANamespaceOut(t *testing.T) {
	sources, err := ParseSelection("vault,old")
	require.NoError(t, err)
	targets, err := ParseSelection("!kube-*")
	require.NoError(t, err)
	scope := Scope{
		Excluded: Globs{"old"},
		Sources:  sources,
		Targets:  targets,
		Watched:  []string{"app", "kube-system", "old", "vault"},
	}

	for namespace, want := range map[string]struct{ reads, direct, automatic Flag }{
		"vault":       {},
		"app":         {reads: SourceNamespaces},
		"old":         {reads: ExcludedNamespaces, direct: ExcludedNamespaces},
		"kube-system": {SourceNamespaces, TargetNamespaces, TargetNamespaces},
		"other":       {WatchNamespaces, WatchNamespaces, WatchNamespaces},
	} {
		assert.Equal(t, want.reads, scope.BarsReads(namespace), namespace)
		assert.Equal(t, want.direct, scope.BarsWrites(namespace, false), namespace)
		assert.Equal(t, want.automatic, scope.BarsWrites(namespace, true), namespace)
	}
}
