package plan

import (
	"slices"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// clusterProblems lists those of the names in a source's reflection-clusters, without repeats.
func (w World) clusterProblems(source *Object) (problems []rules.Problem) {
	if w.ClusterProblem == nil || source.Rules.Source == nil {
		return nil
	}
	for _, name := range source.Rules.Source.Clusters() {
		if problem := w.ClusterProblem(name); !problem.IsZero() {
			problems = append(problems, problem)
		}
	}
	return slices.Compact(problems[:min(len(problems), 10)])
}

// doubtAboutClusters reports whether a name in the source's reflection-clusters may mean a cluster that the list seems to leave out.
// The problem is zero if the source has a Warning for that already.
func (w World) doubtAboutClusters(source *Object) (_ rules.Problem, doubtful bool) {
	if problems := w.clusterProblems(source); len(problems) > 0 || source.Rules.Source == nil {
		return rules.Problem{}, len(problems) > 0
	}
	for _, name := range source.Rules.Source.Clusters() {
		if w.Unidentified != nil && w.Unidentified(name) {
			return rules.Problem{
				Reason: rules.ClusterUnavailable, Cause: "the mirror is not deleted, as the context " + rules.Quote(name) + " has not been reached, and may lead to the same cluster",
				Fix: "restore that context, or take it out of " + rules.Clusters.Name(),
			}, true
		}
	}
	return rules.Problem{}, false
}

// remoteMistake is the problem of a mirror that an unreadable annotation, on it or on its namespace, has frozen.
// It is zero in the hub, where that object gets a Warning of its own.
func remoteMistake(mirror rules.Ref, on string, a rules.Annotation) rules.Problem {
	if mirror.Cluster == "" {
		return rules.Problem{}
	}
	return rules.Problem{Reason: rules.InvalidAnnotation, Cause: "the " + on + "'s " + a.Name() + " cannot be read, so the mirror keeps its data", Fix: "correct it in that cluster"}
}
