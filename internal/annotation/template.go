package annotation

import (
	"slices"
	"strings"
)

// This file has the one annotation whose name varies: reflection-template.KEY.

const (
	templateName   = "reflection-template"
	templatePrefix = Prefix + templateName + "."
)

// TemplateFor is the annotation that makes a key of the data.
func TemplateFor(dataKey string) Key { return Key(templatePrefix + dataKey) }

// IsTemplate reports whether the annotation makes a key of the data.
func (k Key) IsTemplate() bool { return strings.HasPrefix(string(k), templatePrefix) }

// TemplateKeys lists, in order, the keys of the data that the annotations make.
func TemplateKeys(annotations map[string]string) (dataKeys []string) {
	for key := range annotations {
		if dataKey, isTemplate := strings.CutPrefix(key, templatePrefix); isTemplate {
			dataKeys = append(dataKeys, dataKey)
		}
	}
	slices.Sort(dataKeys)
	return dataKeys
}

// ResemblesTemplate reports whether the unknown key k was likely meant to be a template.
func (k Key) ResemblesTemplate() bool {
	name, _, _ := strings.Cut(k.spelling(), ".")
	return strings.HasPrefix(name, templateName) || name == "template" || isTypo(name, templateName)
}
