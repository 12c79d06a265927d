package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// copyMetadata returns the mirror's metadata with what the source copies to it,
// and whether that is a change. Two marks list what was copied, which tells it
// from what others put there.
func copyMetadata(mirror Metadata, source *Object) (_ Metadata, changed bool) {
	rule, before := source.Rules.Source, mirror
	hadLabels, hadAnnotations := rules.ReflectedLabels.In(mirror.Annotations), rules.ReflectedAnnotations.In(mirror.Annotations)
	if rule.Labels.Off() && rule.Annotations.Off() && hadLabels == "" && hadAnnotations == "" {
		return mirror, false
	}
	var labels, annotations string
	mirror.Labels, labels = follow(mirror.Labels, hadLabels, source.Labels, rule.Labels)
	mirror.Annotations, annotations = follow(mirror.Annotations, hadAnnotations, source.Annotations, rule.Annotations)
	for mark, keys := range map[rules.Annotation]string{rules.ReflectedLabels: labels, rules.ReflectedAnnotations: annotations} {
		if mirror.Annotations[string(mark)] = keys; keys == "" {
			delete(mirror.Annotations, string(mark))
		}
	}
	return mirror, !maps.Equal(before.Labels, mirror.Labels) || !maps.Equal(before.Annotations, mirror.Annotations)
}

// follow returns a mirror's labels or annotations, and the mark that lists the copied ones.
func follow(have map[string]string, mark string, source map[string]string, rule rules.Copying) (map[string]string, string) {
	result := make(map[string]string, len(have))
	maps.Copy(result, have)
	var copied []string
	for key := range strings.SplitSeq(mark, ",") {
		switch _, has := result[key]; {
		case !has || rules.Reserved(key):
		case rule.Copies(key) == rules.Unknown:
			copied = append(copied, key)
		default:
			delete(result, key)
		}
	}
	for key, value := range source {
		if _, taken := result[key]; !taken && rule.Copies(key) == rules.Yes {
			result[key], copied = value, append(copied, key)
		}
	}
	slices.Sort(copied)
	return result, strings.Join(slices.Compact(copied), ",")
}

// Stamp returns the object to write for a decision: Desired, with its marks.
func Stamp(d Decision, now time.Time) *Object {
	object := *d.Desired
	object.Annotations = make(map[string]string, len(object.Annotations)+4)
	maps.Copy(object.Annotations, d.Desired.Annotations)

	mark := func(a rules.Annotation, value string) {
		// Taking a field from a tool that applies it would make its next apply conflict.
		if d.Automatic || !slices.Contains(d.Present.Applied, a) {
			object.Annotations[string(a)] = value
		}
	}
	if d.Automatic {
		mark(rules.Reflects, d.Source.String())
		mark(rules.AutoReflects, "True")
		if d.Mirror.Name != d.Source.Name {
			mark(rules.ReflectedAs, d.Mirror.Name)
		}
	} else {
		mark(rules.AutoReflects, "False")
	}
	_, declared := object.Annotations[string(rules.ReflectedVersion)]
	if blank := declared && rules.ReflectedVersion.In(object.Annotations) == ""; d.Automatic || !blank {
		mark(rules.ReflectedVersion, d.From.Version)
	}
	mark(rules.ReflectedAt, now.UTC().Format(time.RFC3339))
	return &object
}

// Inherit gives a create the metadata of the mirror that it replaces.
func Inherit(d Decision, carryOver Metadata) Decision {
	desired := *d.Desired
	desired.Metadata = carryOver
	d.Desired = &desired
	return d
}
