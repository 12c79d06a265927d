package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file reads --sources-file, in which an administrator declares the sources that cannot be annotated.

// Declared is the Template of an object that a sources file declares.
const Declared = "sources"

// MaxDeclaredBytes limits the declarations, as JSON. They have to fit on the Lease.
const MaxDeclaredBytes = 128 << 10

// ReadSources reads a file that must be a sources file.
func ReadSources(path string) *Files {
	f := &Files{onlySources: true}
	f.readFile(path)
	return f
}

// ParseSources is ReadSources for a text, which name describes.
func ParseSources(name string, text []byte) *Files {
	f := &Files{onlySources: true}
	f.read(name, bytes.NewReader(text))
	return f
}

// declaresSources tells a sources file, or the chart's values, from other files that have a list of that name.
func declaresSources(root node) bool {
	return root.get("kind").Node == nil && slices.ContainsFunc(root.get("sources").items(), func(entry node) bool {
		for key := range entry.get("annotations").pairs() {
			if strings.Contains(key.Value, "reflect") {
				return true
			}
		}
		return slices.Contains(object.MirroredKinds, object.Kind(entry.get("kind").text()))
	})
}

const entryForm = "write {kind: Secret, namespace: NAMESPACE, name: NAME, annotations: {…}}"

func (f *Files) addSources(root node) {
	const form = "start the file with sources:, and list the entries under that"
	if f.onlySources {
		f.allowOnly(root, form, "sources")
	}
	if sources := root.get("sources"); sources.is(yaml.MappingNode) || sources.text() != "" {
		f.invalid(sources.place(), "", "sources is not a list", form)
	}
	for _, entry := range root.get("sources").items() {
		f.allowOnly(entry, entryForm, "kind", "namespace", "name", "annotations")
		f.addSource(entry)
	}
}

// allowOnly reports anything but an empty node, or a mapping with each of the given keys once at most.
func (f *Files) allowOnly(mapping node, fix string, keys ...string) {
	if mapping.is(yaml.SequenceNode) || mapping.text() != "" {
		f.invalid(mapping.place(), "", "this is not a mapping", fix)
	}
	for key := range mapping.pairs() {
		if !slices.Contains(keys, key.Value) {
			f.invalid(key.place(), "", "unknown field "+display.Quote(key.Value), fix)
		}
	}
	f.findRepeats(mapping, func(string) bool { return true })
}

func (f *Files) addSource(entry node) {
	o := &Object{
		Place: entry.place(), Template: Declared, MoreKeys: true, Annotations: map[string]string{}, lines: map[string]int{},
		Ref: object.Ref{
			Kind:      object.Kind(entry.get("kind").text()),
			Namespace: entry.get("namespace").text(),
			Name:      entry.get("name").text(),
		},
	}
	for key, value := range entry.get("annotations").pairs() {
		name := key.Value
		if !strings.Contains(name, "/") {
			name = annotation.Prefix + name
		}
		switch a := annotation.Key(name); {
		case !value.is(yaml.ScalarNode):
			f.invalid(key.place(), a, "the value is "+value.notText(), `write it as text, as in "a,b"`)
		case !annotation.MeantForUs(name), a.Known() && a.Row().On != annotation.Source:
			f.invalid(key.place(), a, "only a source's annotations can be declared", "remove it")
		}
		o.Annotations[name] = value.text()
		o.lines[name] = key.Line
	}
	f.findRepeats(entry.get("annotations"), func(string) bool { return true })

	place := declaration{o.File, o.Ref}
	switch {
	case !slices.Contains(object.MirroredKinds, o.Ref.Kind):
		f.invalid(o.Place, "", "the kind is "+display.Quote(string(o.Ref.Kind)), "write Secret or ConfigMap")
	case !o.Named():
		f.invalid(o.Place, "", display.Quote(o.Ref.Namespace+"/"+o.Ref.Name)+" names no object",
			"give a namespace and a name, each in full and in lower case")
	case len(o.Annotations) == 0:
		f.invalid(o.Place, "", "the entry has no annotations", entryForm)
	case f.declaredAt[place] > 0:
		f.invalid(o.Place, "", fmt.Sprintf("%s is declared on line %d too", o.Ref, f.declaredAt[place]), "keep one entry")
	default:
		if f.declaredAt == nil {
			f.declaredAt = map[declaration]int{}
		}
		f.declaredAt[place] = o.Line
		f.Objects = append(f.Objects, o)
	}
}

// declaration is an object that a file declares.
type declaration struct {
	file string
	ref  object.Ref
}

// Declarations returns what a sources file declares, and the same as JSON that ParseSources can read.
// Its first mistake is an error.
func (f *Files) Declarations() (config.Declarations, json.RawMessage, error) {
	if len(f.Findings) > 0 {
		return nil, nil, errors.New(f.Findings[0].String())
	}
	type entry struct {
		object.Ref
		Annotations map[string]string `json:"annotations"`
	}
	declared := config.Declarations{}
	entries := []entry{}
	for _, o := range f.Objects {
		if problems := rules.Parse(o.Ref, o.Annotations).Problems(); len(problems) > 0 {
			return nil, nil, errors.New(Finding{Place: o.PlaceOf(problems[0].Annotation), Problem: problems[0]}.String())
		}
		short := map[string]string{}
		for key, value := range o.Annotations {
			short[annotation.Key(key).Name()] = value
		}
		declared[o.Ref] = o.Annotations
		entries = append(entries, entry{o.Ref, short})
	}
	text, err := json.Marshal(map[string][]entry{"sources": entries})
	if len(text) > MaxDeclaredBytes {
		return nil, nil, fmt.Errorf("%s: the declarations take more than %d KiB; declare fewer, "+
			"or use patterns in place of long lists", f.Objects[0].File, MaxDeclaredBytes>>10)
	}
	return declared, text, err
}
