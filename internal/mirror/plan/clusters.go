package plan

import (
	"slices"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// contextProblems lists what is wrong with the names in a source's reflection-clusters, without repeats.
func contextProblems(w World, source *Object) (problems []problem.Problem) {
	const maxProblems = 10
	for _, name := range source.Rules.Source.Clusters() {
		if found := w.Contexts.Problem(name); !found.IsZero() {
			problems = append(problems, found)
		}
	}
	return slices.Compact(problems[:min(len(problems), maxProblems)])
}

// invalidInOtherCluster is the problem of a mirror that a mistake in an annotation has frozen. carrier is
// the object with the mistake. The problem is zero in the hub, where the carrier gets a Warning of its own.
func invalidInOtherCluster(mirror object.Ref, carrier string, key annotation.Key) problem.Problem {
	if mirror.Cluster == "" {
		return problem.Problem{}
	}
	return problem.InvalidInOtherCluster(carrier, key)
}
