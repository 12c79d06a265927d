package access

import (
	"cmp"
	"slices"

	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// Report is each way for some sources' keys to reach some namespaces.
type Report struct {
	Pushed   []Entry   `json:"pushed"`
	MayPull  []Entry   `json:"mayPull"`
	Holders  []Entry   `json:"holders"`
	Openings []Opening `json:"openings"`
	// Problems are mistakes in the sources' annotations. Once those are mended, more namespaces may get in.
	Problems []survey.Problem `json:"problems"`
	Notes    []string         `json:"notes,omitzero"`
	command.Coverage
}

// Entry is a mirror that a namespace gets, could make, or has.
type Entry struct {
	Cluster   string      `json:"cluster,omitzero"`
	Kind      object.Kind `json:"kind"`
	Namespace string      `json:"namespace"`
	// Name is empty for a mirror that the namespace could make.
	Name string `json:"name,omitzero"`
	// Source gives the keys. In a chain, it is itself a mirror, and Origin is where that one's data comes from.
	Source object.Ref `json:"source"`
	Origin string     `json:"origin,omitzero"`
	Keys   []string   `json:"keys"`
	// State is empty for a mirror that the namespace could make, or that is out of sight.
	State plan.State `json:"state,omitzero"`
	Rule  string     `json:"rule"`
	Why   string     `json:"why"`
}

func newEntry(mirror, source object.Ref, keys []string, cause plan.Cause) Entry {
	return Entry{
		Cluster:   mirror.Cluster,
		Kind:      mirror.Kind,
		Namespace: mirror.Namespace,
		Name:      mirror.Name,
		Source:    source,
		Keys:      append([]string{}, keys...),
		Rule:      cause.Rule,
		Why:       cause.Why,
	}
}

func (e Entry) ref() object.Ref {
	return object.Ref{Cluster: e.Cluster, Kind: e.Kind, Namespace: e.Namespace, Name: e.Name}
}

func (r *Report) sort() {
	for _, entries := range [][]Entry{r.Pushed, r.MayPull, r.Holders} {
		slices.SortFunc(entries, func(a, b Entry) int {
			return cmp.Or(
				cmp.Compare(a.Cluster, b.Cluster),
				cmp.Compare(a.Namespace, b.Namespace),
				object.CompareRefs(a.Source, b.Source),
				object.CompareRefs(a.ref(), b.ref()),
			)
		})
	}
}
