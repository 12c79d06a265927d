package manifest

import (
	"strings"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file checks how annotations are written. What they say is for the package rules to judge.

// addObject starts an object that is declared at root.
func (f *Files) addObject(root node, ref object.Ref, annotations []field) *Object {
	o := &Object{Place: root.place(), Ref: ref, Annotations: map[string]string{}, lines: map[string]int{}}
	for _, a := range annotations {
		o.Annotations[a.name] = a.text()
		if annotation.MeantForUs(a.name) {
			o.lines[a.name] = a.line
			a.document.mentions.mark(a.line, checked)
			f.checkValue(o, a)
		}
	}
	f.Objects = append(f.Objects, o)
	return o
}

func (f *Files) checkValue(o *Object, a field) {
	key := annotation.Key(a.name)
	what := a.notText()
	switch {
	case a.encrypted():
		f.notChecked(a.place(), key, "this is encrypted",
			"have SOPS encrypt only ^(data|stringData)$, or decrypt the file first")
		o.setUnreadable(a.name)
	case a.isList(), a.isMapping():
		f.invalid(a.place(), key, "the value is "+what+", and Kubernetes takes only text", `write it in quotes, as in "a,b"`)
		// Blank would mean every namespace, and draw a note that misleads.
		o.setUnreadable(a.name)
	case what != "":
		f.invalid(a.place(), key, a.text()+" without quotes is "+what+", and Kubernetes takes only text",
			"write "+display.Quote(a.text()))
	case HasVariableIn(key, a.text()):
		fix := "render it first, as with flux envsubst --strict, since a source whose lists end up blank is open to all"
		if key.IsTemplate() {
			fix = "write $(key) for a key's value; or if another tool fills the variable in, render the file first"
		}
		f.notChecked(a.place(), key, "it holds a variable that is not expanded", fix)
		f.Findings[len(f.Findings)-1].Subject = a.text() // With another value, the finding is a new one.
	}
}

func (o *Object) setUnreadable(key string) {
	delete(o.Annotations, key)
	o.Unreadable = append(o.Unreadable, key)
}

// checkKeys reports the annotations of a mapping that something later in it replaces.
func (f *Files) checkKeys(annotations node) {
	f.findRepeats(annotations, annotation.MeantForUs)
	last := map[string]int{}
	for _, key := range annotations.ownKeys() {
		last[key.name] = key.line
	}
	for _, a := range annotations.fields() {
		if line := last[a.name]; line != 0 && line != a.line && annotation.MeantForUs(a.name) {
			a.line = line
			a.document.mentions.mark(line, checked)
			found := problem.Misplaced(annotation.Key(a.name),
				"the << below it replaces this value for kubectl and Helm, though not for kustomize", "move the << to the top")
			f.Findings = append(f.Findings, Finding{Place: a.place(), Level: Note, Problem: found})
		}
	}
}

// findRepeats reports the keys that matter and are written twice.
func (f *Files) findRepeats(mapping node, matters func(key string) bool) {
	first := map[string]field{}
	for _, key := range mapping.ownKeys() {
		name := strings.TrimPrefix(key.name, annotation.Prefix)
		if earlier, repeated := first[name]; repeated {
			earlier.document.mentions.mark(earlier.line, checked)
			f.invalid(key.place(), annotation.Key(key.name), "is given twice", "keep one")
		}
		if matters(key.name) {
			first[name] = key
		}
	}
}

// findStrays reports our annotations where they have no effect, as among the labels or at the wrong indentation.
func (f *Files) findStrays(root node, objects []*Object, belongs string) {
	carried := map[string]string{}
	for _, o := range objects {
		for name := range o.lines {
			carried[name] = o.Annotations[name]
		}
	}
	var strays []field
	for _, key := range root.allKeys(hasOurPrefix) {
		key.document.mentions.mark(key.line, checked)
		if _, isCarried := carried[key.name]; !isCarried {
			strays = append(strays, key)
		}
	}
	// kubeseal repeats a template's annotations on the object itself. That misleads only once the two differ.
	for _, own := range root.get("metadata", "annotations").fields() {
		if value := carried[own.name]; value != "" && value != own.text() {
			strays = append(strays, own)
		}
	}
	for _, key := range strays {
		f.misplaced(key, hasNoEffect, "move it to "+belongs)
	}
	for _, o := range objects {
		o.HasStrays = o.HasStrays || strays != nil
	}
}

func hasOurPrefix(key string) bool { return strings.HasPrefix(key, annotation.Prefix) }
