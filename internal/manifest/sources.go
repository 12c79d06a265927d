package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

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
	f := newFiles("")
	f.onlySources = true
	f.open(path, func(file io.Reader) { f.read(path, manifestFormat, file) })
	return f
}

// ParseSources is ReadSources for a text, which name describes.
func ParseSources(name string, text []byte) *Files {
	f := newFiles("")
	f.onlySources = true
	f.read(name, manifestFormat, bytes.NewReader(text))
	return f
}

// declaresSources tells a sources file, or the chart's values, from other files that have a list of that name.
func declaresSources(root node) bool {
	return root.get("kind").value == nil && slices.ContainsFunc(root.get("sources").items(), func(entry node) bool {
		for _, a := range entry.get("annotations").fields() {
			if strings.Contains(a.name, "reflect") {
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
	if sources := root.get("sources"); sources.isMapping() || sources.text() != "" {
		f.invalid(sources.place(), "", "sources is not a list", form)
	}
	for _, entry := range root.get("sources").items() {
		f.allowOnly(entry, entryForm, "kind", "namespace", "name", "annotations")
		f.addSource(entry)
	}
}

// allowOnly reports anything but an empty node, or a mapping with each of the given keys once at most.
func (f *Files) allowOnly(mapping node, fix string, keys ...string) {
	if mapping.isList() || mapping.text() != "" {
		f.invalid(mapping.place(), "", "this is not a mapping", fix)
	}
	for _, key := range mapping.fields() {
		if !slices.Contains(keys, key.name) {
			f.invalid(key.place(), "", "unknown field "+display.Quote(key.name), fix)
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
	for _, key := range entry.get("annotations").fields() {
		key.document.mentions.mark(key.line, checked)
		name := key.name
		if !strings.Contains(name, "/") {
			name = annotation.Prefix + name
		}
		switch a := annotation.Key(name); {
		case key.isList(), key.isMapping():
			f.invalid(key.place(), a, "the value is "+key.notText(), `write it as text, as in "a,b"`)
		case !annotation.MeantForUs(name), a.Known() && !a.Row().IsForSources():
			f.invalid(key.place(), a, "only a source's annotations can be declared", "remove it")
		}
		o.Annotations[name] = key.text()
		o.lines[name] = key.line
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
