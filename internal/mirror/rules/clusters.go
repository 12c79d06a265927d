package rules

import (
	"fmt"
	"regexp"
	"slices"
)

// MaxClusters limits reflection-clusters.
const MaxClusters = 1000

// clusterList is the other clusters that get a source's automatic mirrors.
type clusterList struct {
	// names are sorted.
	names   []string
	invalid bool
}

func (p *parser) clusters(s *Source) clusterList {
	if p.misspelt(Clusters) || !p.fits(Clusters) {
		return clusterList{invalid: true}
	}
	value := Clusters.In(p.annotations)
	names := slices.Compact(slices.Sorted(slices.Values(splitNames(value))))
	switch i := slices.IndexFunc(names, notAContext.MatchString); {
	case len(names) > MaxClusters:
		p.report(InvalidAnnotation, Clusters, fmt.Sprintf("has more than %d names", MaxClusters), "list fewer")
		return clusterList{invalid: true}
	case i >= 0:
		p.report(InvalidAnnotation, Clusters, Quote(names[i])+" is not the name of a context", "list plain names, and no patterns or addresses")
		return clusterList{slices.DeleteFunc(names, notAContext.MatchString), true}
	case value != "" && s.Auto == No && s.AutoConfigMap == No && AutoEnabled.In(p.annotations) == "":
		p.report(InvalidAnnotation, Clusters, "has no effect alone", `add `+AutoEnabled.Name()+`: "true"`)
	}
	return clusterList{names: names}
}

// notAContext allows what the cloud providers put in the names that they make.
var notAContext = regexp.MustCompile(`[^\w.:/@-]|://`)

// Clusters lists, in order, the names in reflection-clusters.
func (s *Source) Clusters() []string { return s.clusters.names }

// InCluster narrows a permission to another cluster.
func (s *Source) InCluster(cluster string, permission Permission) Permission {
	named := Permission{Answer: No, Rule: Clusters}
	if s == nil {
		return permission
	}
	if _, found := slices.BinarySearch(s.clusters.names, cluster); found {
		named.Answer = Yes
	} else if s.clusters.invalid {
		named.Answer = Unknown
	}
	return all(named, permission)
}

// ParseIn is Parse for an object that may be in another cluster than the hub. Only the hub's own mirrors count there, so for all else the Rules are empty.
func ParseIn(ref Ref, annotations map[string]string, hub string) Rules {
	switch {
	case ref.Cluster == "":
		return Parse(ref, annotations)
	case Reflects.In(annotations) != "", ReflectsSecret.In(annotations) != "":
		return Rules{}
	default:
		return Rules{Mirror: newParser(annotations).markedMirror(ref, hub)}
	}
}
