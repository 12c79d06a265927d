package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
)

// The limits and the default of a rollout.
const (
	MaxWaves = 20
	// DefaultWaveWait leaves time for the kubelet to pass a value on, for an alert to fire, and for someone to act.
	DefaultWaveWait = 30 * time.Minute
	MaxWaveWait     = 7 * 24 * time.Hour
)

// Waves is the order in which a source's updates go out. The zero Waves lets them all go at once.
type Waves struct {
	// Selectors has one for each wave but the last, which is for all other namespaces.
	Selectors []labels.Selector
	Wait      time.Duration
	Paused    bool
	// Invalid is the first of the three annotations that cannot be read, if any.
	Invalid annotation.Key
}

// Count is the number of waves. It is 0 without any.
func (w Waves) Count() int {
	if w.Selectors == nil {
		return 0
	}
	return len(w.Selectors) + 1
}

// Of is the number of the namespace's wave, from 1. It is 0 if there are no waves, or the namespace's is not known.
func (w Waves) Of(ns *Namespace) int {
	known := ns.Labels
	if known == nil && w.NeedsLabels() {
		return 0
	}
	if known == nil {
		known = labels.Set{corev1.LabelMetadataName: ns.Name}
	}
	for i, selector := range w.Selectors {
		if selector.Matches(known) {
			return i + 1
		}
	}
	return w.Count()
}

// NeedsLabels reports whether any selector tests more than the namespace's name.
func (w Waves) NeedsLabels() bool {
	return slices.ContainsFunc(w.Selectors, func(selector labels.Selector) bool {
		requirements, _ := selector.Requirements()
		return slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
			return r.Key() != corev1.LabelMetadataName
		})
	})
}

// Selector is that of a wave, or "" for the last.
func (w Waves) Selector(wave int) string {
	if wave < 1 || wave > len(w.Selectors) {
		return ""
	}
	return w.Selectors[wave-1].String()
}

// Name is as in "wave 2 of 3 (env=canary)".
func (w Waves) Name(wave int) string {
	which := w.Selector(wave)
	if which == "" {
		which = "the rest"
	}
	return fmt.Sprintf("wave %d of %d (%s)", wave, w.Count(), display.Shorten(which))
}

// HoldsUpdates reports whether the source has waves or a pause, or may be meant to. It parses nothing.
func (s *Source) HoldsUpdates() bool { return s != nil && s.holdsUpdates }

// Waves is zero unless the source HoldsUpdates.
func (s *Source) Waves() Waves {
	if !s.HoldsUpdates() {
		return Waves{}
	}
	waves := Waves{Wait: DefaultWaveWait, Paused: s.Enabled(annotation.Paused) == Yes}
	selectors := s.large().values[annotation.Waves]
	wait := s.small[annotation.WaveWait]
	if selectors != nil {
		waves.Selectors = selectors.selectors
	}
	if wait != nil {
		waves.Wait = wait.duration
	}
	switch {
	case selectors != nil && selectors.invalid:
		waves.Invalid = annotation.Waves
	case wait != nil && wait.invalid:
		waves.Invalid = annotation.WaveWait
	case s.Enabled(annotation.Paused) == Unknown:
		waves.Invalid = annotation.Paused
	}
	return waves
}

// holdsUpdates takes the source's booleans and durations.
func (p *parser) holdsUpdates(small values) bool {
	wait := small[annotation.WaveWait]
	return p.hasOrMeans(annotation.Waves) || small[annotation.Paused].answer() != No || wait != nil && wait.invalid
}

func (p *parser) duration(key annotation.Key, text string) *value {
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 || parsed > MaxWaveWait {
		return p.invalid(key, display.Quote(text)+" is not a time from 0s to a week", `write one such as "30m" or "24h"`)
	}
	return &value{duration: parsed}
}

func (p *parser) selectorList(key annotation.Key, text string) *value {
	const fix = `write one selector for each wave, with semicolons between, as in "env=staging; env=canary"`
	entries := strings.Split(strings.TrimSuffix(text, ";"), ";")
	if len(entries) > MaxWaves {
		return p.invalid(key, fmt.Sprintf("has more than %d waves", MaxWaves), "list fewer")
	}
	list := &value{}
	for _, entry := range entries {
		entry = strings.TrimSpace(entry)
		selector, ok := parseSelector(entry)
		switch {
		case !ok:
			return p.invalid(key, display.Quote(entry)+" is not a label selector", fix)
		case contradictsItself(selector):
			return p.invalid(key, display.Quote(entry)+" matches no namespace, as a comma means that both must hold", fix)
		}
		list.selectors = append(list.selectors, selector)
	}
	return list
}

// contradictsItself picks a selector such as "env=staging,env=canary".
func contradictsItself(selector labels.Selector) bool {
	requirements, _ := selector.Requirements()
	wanted := map[string]string{}
	for _, r := range requirements {
		if r.Operator() != selection.Equals && r.Operator() != selection.DoubleEquals {
			continue
		}
		value := r.ValuesUnsorted()[0]
		if other, seen := wanted[r.Key()]; seen && other != value {
			return true
		}
		wanted[r.Key()] = value
	}
	return false
}
