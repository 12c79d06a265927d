package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/scan"
)

// This file keeps a withheld value from leaving in a label or an annotation, where some tools keep a copy of the data.

// maxSearchedKeys bounds the search. Of a source that has more keys and withholds any, no label or annotation is copied.
const maxSearchedKeys = 1000

// keysIn lists the keys whose values are in the text. It searches each text once, however many mirrors ask.
func (c *Content) keysIn(text string) []string {
	return c.keysByText.get(text, func() (keys []string) {
		searched := scan.NewText(text)
		for key := range c.sums {
			if searched.Holds(c.searchValue(key)) {
				keys = append(keys, key)
			}
		}
		return keys
	})
}

// hasPrivateKeyIn searches each text once too.
func (c *Content) hasPrivateKeyIn(text string) bool {
	return c.privateTexts.get(text, func() bool { return scan.HoldsPrivateKey([]byte(text)) })
}

func (c *Content) searchValue(key string) scan.Value {
	return c.searchValues.get(key, func() scan.Value {
		if text, isText := c.Text[key]; isText {
			return scan.NewValue([]byte(text))
		}
		return scan.NewValue(c.Bytes[key])
	})
}

// metadataGuard judges a source's labels and annotations for one kind of mirror.
type metadataGuard struct {
	source *Object
	// shared are the keys that the mirror gets.
	shared rules.KeyFilter
	// toConfigMap is set for a ConfigMap that mirrors a Secret.
	toConfigMap bool
}

// reveals reports whether the text holds, or may hold, something that the mirror must not get.
func (g metadataGuard) reveals(text string) bool {
	content := g.source.Body.Content
	switch {
	case g.toConfigMap && g.source.Rules.Mirror != nil:
		return true // The text may hold what an earlier link of the chain has kept back.
	case g.shared.All():
		return false
	case len(content.sums) > maxSearchedKeys:
		return true
	}
	isWithheld := func(key string) bool { return !g.shared.Admits(key) }
	return slices.ContainsFunc(content.keysIn(text), isWithheld) || g.toConfigMap && content.hasPrivateKeyIn(text)
}

// refused lists the keys of the labels or annotations that the rule would copy, and the guard keeps back.
func (g metadataGuard) refused(metadata map[string]string, rule rules.Copying) (keys []string) {
	for key, text := range metadata {
		if rule.Copies(key) == rules.Yes && g.reveals(text) {
			keys = append(keys, key)
		}
	}
	return keys
}

// withheldMetadataProblem is that of a source whose labels or annotations are not all copied, as they would give a value away.
func withheldMetadataProblem(source *Object) rules.Problem {
	guards := []metadataGuard{{source: source, shared: source.SharedKeys()}}
	if source.Ref.Kind == rules.KindSecret && source.Rules.Mirror == nil && source.Rules.Source.ConfigMapKeys().Names != nil {
		guards = append(guards, metadataGuard{source: source, shared: publicKeys(source), toConfigMap: true})
	}
	labelRule, annotationRule := source.Rules.Source.Copying()
	refused := sets.New[string]()
	for _, guard := range guards {
		refused.Insert(guard.refused(source.Labels, labelRule)...)
		refused.Insert(guard.refused(source.Annotations, annotationRule)...)
	}

	switch {
	case refused.Len() == 0:
		return rules.Problem{}
	case len(source.Body.Content.sums) > maxSearchedKeys:
		return rules.Problem{
			Reason: rules.MetadataWithheld,
			Cause:  fmt.Sprintf("the source has more than %d keys, too many to look for in its labels and annotations, so those are not copied", maxSearchedKeys),
			Fix:    "split the source",
		}
	default:
		return rules.Problem{
			Reason: rules.MetadataWithheld,
			Cause:  "the label or annotation " + Enumerate(refused.UnsortedList()) + " holds a value that the source withholds, so it is not copied",
			Fix:    "remove it, or name the others in " + rules.IncludedLabels.Name() + " or " + rules.IncludedAnnotations.Name(),
		}
	}
}
