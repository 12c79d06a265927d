package plan

import (
	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// This file has the mark reflected-mapping. A mirror that waits has its keys under the names of an earlier mapping,
// and without the mark a renamed key would look like one that the source has withdrawn.

// filledMapping is the mapping by which the mirror has its keys, which may have been changed since.
func (d Decision) filledMapping() rules.Mapping {
	mark, marked := d.Current.Annotations[string(annotation.ReflectedMapping)]
	if filled := rules.ParseMapping(mark); marked && !filled.Invalid {
		return filled
	}
	return d.mapping()
}

// mappingMark is the value of reflected-mapping. On a direct mirror it may be empty.
func (d Decision) mappingMark() (mark string, wanted bool) {
	mapping := d.mapping()
	if !d.SourceObject.Rules.Source.HoldsUpdates() || d.Automatic && mapping.Pairs == nil {
		return "", false
	}
	return mapping.String(), true
}

func (d Decision) markMapping(annotations map[string]string) {
	delete(annotations, string(annotation.ReflectedMapping))
	if mark, wanted := d.mappingMark(); wanted {
		annotations[string(annotation.ReflectedMapping)] = mark
	}
}

func (d Decision) mappingMarkDiffers() bool {
	have, marked := d.Current.Annotations[string(annotation.ReflectedMapping)]
	want, wanted := d.mappingMark()
	return have != want || marked != wanted
}
