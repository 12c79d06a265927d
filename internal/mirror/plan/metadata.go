package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// desiredMetadata returns what the mirror's metadata should be, and whether that is a change.
func desiredMetadata(mirror Metadata, d Decision) (_ Metadata, changed bool) {
	mirror, changed = copyMetadata(mirror, d)
	// Once the source has gone, only the mirror itself can say that it is to be kept.
	keep := d.Automatic && d.SourceObject.Rules.Source.KeepOnDelete != rules.No
	if keep == (rules.ReflectedKeep.In(mirror.Annotations) != "") {
		return mirror, changed
	}
	annotations := map[string]string{}
	maps.Copy(annotations, mirror.Annotations)
	if mirror.Annotations, annotations[string(rules.ReflectedKeep)] = annotations, "true"; !keep {
		delete(annotations, string(rules.ReflectedKeep))
	}
	return mirror, true
}

// copyMetadata returns the mirror's metadata with what the source copies to it,
// and whether that is a change. Two marks list what was copied, which tells it
// from what others put there.
func copyMetadata(mirror Metadata, d Decision) (_ Metadata, changed bool) {
	before, source := mirror, d.SourceObject
	labelRule, annotationRule := source.Rules.Source.Copying()
	hadLabels, hadAnnotations := rules.ReflectedLabels.In(mirror.Annotations), rules.ReflectedAnnotations.In(mirror.Annotations)
	if labelRule.Off() && annotationRule.Off() && hadLabels == "" && hadAnnotations == "" {
		return mirror, false
	}
	var labels, annotations string
	reveals := metadataGuard{source: source, shared: d.filter(), toConfigMap: d.fromSecret()}.reveals
	mirror.Labels, labels = follow(mirror.Labels, hadLabels, source.Labels, labelRule, reveals)
	mirror.Annotations, annotations = follow(mirror.Annotations, hadAnnotations, source.Annotations, annotationRule, reveals)
	for mark, keys := range map[rules.Annotation]string{rules.ReflectedLabels: labels, rules.ReflectedAnnotations: annotations} {
		if mirror.Annotations[string(mark)] = keys; keys == "" {
			delete(mirror.Annotations, string(mark))
		}
	}
	return mirror, !maps.Equal(before.Labels, mirror.Labels) || !maps.Equal(before.Annotations, mirror.Annotations)
}

// follow returns a mirror's labels or annotations, and the mark that lists the copied ones.
func follow(have map[string]string, mark string, source map[string]string, rule rules.Copying, reveals func(value string) bool) (map[string]string, string) {
	result := make(map[string]string, len(have))
	maps.Copy(result, have)
	var copied []string
	for key := range strings.SplitSeq(mark, ",") {
		switch _, has := result[key]; {
		case !has || rules.Untouchable(key):
		case rule.Copies(key) == rules.Unknown && !reveals(result[key]):
			copied = append(copied, key)
		default:
			delete(result, key)
		}
	}
	for key, value := range source {
		if _, taken := result[key]; !taken && rule.Copies(key) == rules.Yes && !reveals(value) {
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
		if d.Automatic || !slices.Contains(d.Current.Applied, a) {
			object.Annotations[string(a)] = value
		}
	}
	delete(object.Annotations, string(rules.ReflectedFrom))
	if d.fromSecret() || d.Hub != "" {
		// With reflects, it would look like an orphan to a controller that knows no better, and be deleted.
		mark(rules.ReflectedFrom, rules.Origin(d.Source, d.Hub))
	} else if d.Automatic {
		mark(rules.Reflects, d.Source.Path())
	}
	if d.Automatic {
		mark(rules.AutoReflects, "True")
		if d.Mirror.Name != d.Source.Name {
			mark(rules.ReflectedAs, d.Mirror.Name)
		}
	} else {
		mark(rules.AutoReflects, "False")
	}
	_, declared := object.Annotations[string(rules.ReflectedVersion)]
	if blank := declared && rules.ReflectedVersion.In(object.Annotations) == ""; d.Automatic || !blank {
		mark(rules.ReflectedVersion, d.SourceObject.Version)
	}
	mark(rules.ReflectedAt, now.UTC().Format(time.RFC3339))
	return &object
}
