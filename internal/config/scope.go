// Package config has the settings that the planner goes by: where the controller acts, and its graces.
package config

import (
	"slices"
	"time"

	"github.com/reflector/reflector/internal/object"
)

// Scope is where the controller acts. Whatever falls outside is neither written nor deleted.
type Scope struct {
	// Excluded namespaces have their sources and direct mirrors ignored.
	Excluded         Globs
	Sources, Targets Selection
	// Watched is sorted, or nil for the whole cluster. With Watched, the labels of Namespaces are ignored.
	Watched []string
	// Kinds are the kinds that are mirrored. Nil stands for both.
	Kinds             []object.Kind
	AttachPullSecrets bool
	Declared          Declarations
	// ClusterName is the hub's name, by which the hub knows its mirrors in other clusters.
	ClusterName string

	// DeleteGrace is how long an automatic mirror is held once it is no longer wanted.
	DeleteGrace time.Duration
	// MassDeleteGrace is the longer wait once MassDeleteThreshold mirrors of one source, or in one namespace, are held.
	MassDeleteGrace     time.Duration
	MassDeleteThreshold int
}

// Declarations has the annotations that --sources-file gives to objects, in place of their own.
type Declarations map[object.Ref]map[string]string

// Flag is a command-line flag that narrows the scope. The zero Flag is none.
type Flag string

// The flags that narrow the scope.
const (
	WatchNamespaces    Flag = "--watch-namespaces"
	ExcludedNamespaces Flag = "--excluded-namespaces"
	SourceNamespaces   Flag = "--source-namespaces"
	TargetNamespaces   Flag = "--target-namespaces"
	Kinds              Flag = "--kinds"
)

// Mirrors reports whether the kind is mirrored.
func (s *Scope) Mirrors(kind object.Kind) bool {
	return s.Kinds == nil || slices.Contains(s.Kinds, kind)
}

// Watches reports whether the namespace's objects are seen at all.
func (s *Scope) Watches(namespace string) bool {
	_, found := slices.BinarySearch(s.Watched, namespace)
	return found || s.Watched == nil
}

// BarsReads returns the flag because of which sources in the namespace do not count.
func (s *Scope) BarsReads(namespace string) Flag {
	switch {
	case !s.Watches(namespace):
		return WatchNamespaces
	case s.Excluded.Match(namespace):
		return ExcludedNamespaces
	case !s.Sources.Admits(namespace):
		return SourceNamespaces
	default:
		return ""
	}
}

// BarsWrites returns the flag because of which an automatic or a direct mirror in the namespace is left alone.
func (s *Scope) BarsWrites(namespace string, automatic bool) Flag {
	switch {
	case !s.Watches(namespace):
		return WatchNamespaces
	case !automatic && s.Excluded.Match(namespace):
		return ExcludedNamespaces
	case !s.Targets.Admits(namespace):
		return TargetNamespaces
	default:
		return ""
	}
}

// Reads reports whether sources in the namespace count.
func (s *Scope) Reads(namespace string) bool { return s.BarsReads(namespace) == "" }

// Writes reports whether an automatic or a direct mirror in the namespace may be written.
func (s *Scope) Writes(namespace string, automatic bool) bool {
	return s.BarsWrites(namespace, automatic) == ""
}

// HoldsManyLonger reports whether MassDeleteGrace has any effect.
func (s *Scope) HoldsManyLonger() bool { return s.MassDeleteGrace > s.DeleteGrace }
