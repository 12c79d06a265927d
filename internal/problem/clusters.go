package problem

import (
	"strings"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
)

// This file has the Warnings about other clusters.

// ReasonClusterUnavailable is for a name in reflection-clusters that cannot be used.
const ReasonClusterUnavailable Reason = "ClusterUnavailable"

// NoClustersFile is for any name, while the controller has no other clusters.
func NoClustersFile() Problem {
	return Problem{
		Reason:     ReasonClusterUnavailable,
		Annotation: annotation.Clusters,
		Cause:      "has no effect, as the controller runs without --clusters-kubeconfig",
		Fix:        "set the chart's value clusters.existingSecret",
	}
}

// ClustersFileBroken takes an error that names the flag, the cause and, after a semicolon, the fix.
func ClustersFileBroken(why error) Problem {
	cause, fix, _ := strings.Cut(why.Error(), "; ")
	return Problem{
		Reason:     ReasonClusterUnavailable,
		Annotation: annotation.Clusters,
		Cause:      cause + ", so nothing is deleted in other clusters",
		Fix:        fix,
	}
}

// NoSuchContext is for a name that is not in the file.
func NoSuchContext(name string) Problem {
	return Problem{
		Reason:     ReasonClusterUnavailable,
		Annotation: annotation.Clusters,
		Cause: "--clusters-kubeconfig has no context " + display.Quote(name) +
			", so no mirror is deleted for being left off this list",
		Fix: "correct the name, or take it off the list",
	}
}

// ContextRefused is for a context that the controller will not use.
func ContextRefused(name string, why error) Problem { return badContext(name, " is refused: ", why) }

// ContextTurnedAway is for a context whose credentials the other cluster does not accept.
func ContextTurnedAway(name string, why error) Problem {
	return badContext(name, " is turned away: ", why)
}

func badContext(name, verdict string, why error) Problem {
	return Problem{
		Reason:     ReasonClusterUnavailable,
		Annotation: annotation.Clusters,
		Cause:      "the context " + display.Quote(name) + verdict + why.Error(),
		Fix:        "correct it in --clusters-kubeconfig",
	}
}

// ContextUnidentified is for a mirror whose cluster the named context may turn out to lead to.
func ContextUnidentified(name string) Problem {
	return Problem{
		Reason: ReasonClusterUnavailable,
		Cause: "the mirror is not deleted, as the context " + display.Quote(name) +
			" has not been reached, and may lead to the same cluster",
		Fix: "restore that context, or take it out of " + annotation.Clusters.Name(),
	}
}
