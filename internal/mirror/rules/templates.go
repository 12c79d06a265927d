package rules

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/template"
	"github.com/reflector/reflector/internal/problem"
)

// MaxTemplates is how many templates one object may have.
const MaxTemplates = 100

// Templates is an object's reflection-template annotations. The zero Templates is none.
type Templates struct {
	// List is in the order of the keys.
	List []Template
	// Invalid is set if any template has a mistake, also in the name of its annotation.
	Invalid bool
	// named has each key that a template makes or uses. anyKey is set if it is not known which keys they make.
	named  sets.Set[string]
	anyKey bool
}

// Template makes one key.
type Template struct {
	Key string
	// Template is nil if the annotation has a mistake.
	*template.Template
}

// Annotation is the one that holds the template.
func (t Template) Annotation() annotation.Key { return annotation.TemplateFor(t.Key) }

// IsZero reports whether the object has no template, and nothing that was meant to be one.
func (t Templates) IsZero() bool { return t.List == nil && !t.Invalid }

// Of returns the template that makes the key.
func (t Templates) Of(key string) (_ Template, found bool) {
	i, found := slices.BinarySearchFunc(t.List, key, func(t Template, key string) int {
		return strings.Compare(t.Key, key)
	})
	if !found {
		return Template{}, false
	}
	return t.List[i], true
}

// Makes reports whether there is a template for the key.
func (t Templates) Makes(key string) bool {
	_, found := t.Of(key)
	return found
}

// Names reports whether any template makes the key or uses it, or may be meant to make it.
func (t Templates) Names(key string) bool { return t.anyKey || t.named.Has(key) }

// hasTemplates also counts an annotation that was likely meant to be one.
func (p *parser) hasTemplates() bool {
	return len(annotation.TemplateKeys(p.annotations)) > 0 || p.hasMisspeltTemplate()
}

func (p *parser) hasMisspeltTemplate() bool {
	return slices.ContainsFunc(p.unknown, annotation.Key.ResemblesTemplate)
}

// templates takes the object's other ways to come by a key: its mapping, and the keys that it lists as its own.
func (p *parser) templates(mapping Mapping, own KeyFilter) Templates {
	// Taken as absent, a misspelt template would take its key out of the mirrors.
	misspelt := p.hasMisspeltTemplate()
	templates := Templates{Invalid: misspelt, anyKey: misspelt}
	keys := annotation.TemplateKeys(p.annotations)
	if len(keys) == 0 {
		return templates
	}
	if len(keys) > MaxTemplates {
		cause := fmt.Sprintf("the object has more than %d templates", MaxTemplates)
		p.invalid(annotation.TemplateFor(keys[MaxTemplates]), cause, "use fewer")
		return Templates{Invalid: true, anyKey: true}
	}

	templates.named = sets.New(keys...)
	for _, key := range keys {
		parsed := Template{Key: key}
		if p.isOnlyWayTo(key, mapping, own) {
			parsed.Template = p.template(key)
		}
		templates.Invalid = templates.Invalid || parsed.Template == nil
		templates.named.Insert(parsed.Inputs()...)
		templates.List = append(templates.List, parsed)
	}
	return templates
}

func (p *parser) isOnlyWayTo(key string, mapping Mapping, own KeyFilter) bool {
	from, mapped := mapping.Origin(key)
	switch {
	case mapped:
		p.report(problem.TemplateConflict(key, "a mapping gives that name to "+from))
	case own.Names.Has(key):
		p.report(problem.TemplateConflict(key, annotation.OwnKeys.Name()+" says that something else adds it"))
	default:
		return true
	}
	return false
}

// template returns nil for a mistake. The text is not trimmed, as white space is a part of the output.
func (p *parser) template(key string) *template.Template {
	name := annotation.TemplateFor(key)
	text := p.annotations[string(name)]
	switch {
	case !p.validKeys(name, key):
		return nil
	case strings.TrimSpace(text) == "":
		p.invalid(name, "is blank", "write the template, or remove the annotation")
		return nil
	case p.isTooLong(name, text):
		return nil
	}
	parsed, mistake := template.Parse(text)
	if mistake != nil {
		p.invalid(name, mistake.Cause, mistake.Fix)
	}
	return parsed
}
