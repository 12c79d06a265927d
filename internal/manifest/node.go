package manifest

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// node is a part of a document, with aliases and merge keys resolved. One that is absent acts as if it were empty.
type node struct {
	*yaml.Node
	file string
}

func (n node) resolve() node {
	if n.Node != nil && n.Kind == yaml.AliasNode {
		n.Node = n.Alias
	}
	return n
}

func (n node) is(kind yaml.Kind) bool { return n.Node != nil && n.Kind == kind }

func (n node) child(i int) node { return node{n.Content[i], n.file}.resolve() }

func (n node) place() Place { return Place{n.file, n.Line} }

// pairs yields a mapping's keys and values. A later one overrides an earlier, so merged ones come first.
func (n node) pairs() iter.Seq2[node, node] {
	return func(yield func(key, value node) bool) { n.yieldPairs(yield) }
}

func (n node) yieldPairs(yield func(key, value node) bool) bool {
	for _, merged := range n.merged() {
		if !merged.yieldPairs(yield) {
			return false
		}
	}
	for i := 0; n.is(yaml.MappingNode) && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Tag != mergeTag && !yield(n.child(i), n.child(i+1)) {
			return false
		}
	}
	return true
}

const mergeTag = "!!merge"

// merged lists what a mapping takes in with <<, the weakest first.
func (n node) merged() (mappings []node) {
	for i := 0; n.is(yaml.MappingNode) && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Tag != mergeTag {
			continue
		}
		value := n.child(i + 1)
		mappings = append(mappings, value)
		for j := range slices.Backward(value.items()) {
			mappings = append(mappings, value.child(j))
		}
	}
	return mappings
}

// get follows a path of keys.
func (n node) get(path ...string) node {
	for _, name := range path {
		next := node{file: n.file}
		for key, value := range n.pairs() {
			if key.Value == name {
				next = value
			}
		}
		n = next
	}
	return n
}

func (n node) items() (items []node) {
	for i := 0; n.is(yaml.SequenceNode) && i < len(n.Content); i++ {
		items = append(items, n.child(i))
	}
	return items
}

// text is empty for anything but a scalar that is not null.
func (n node) text() string {
	if !n.is(yaml.ScalarNode) || n.ShortTag() == "!!null" {
		return ""
	}
	return n.Value
}

// oldBoolean is what YAML 1.1, and so kubectl and Helm, also take for one.
var oldBoolean = regexp.MustCompile(`^(?:[yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$`)

// notText says what Kubernetes would take the value for, or is empty if that is text.
func (n node) notText() string {
	switch tag := n.ShortTag(); {
	case n.is(yaml.SequenceNode):
		return "a list"
	case n.is(yaml.MappingNode):
		return "a mapping"
	case tag == "!!bool", n.Style == 0 && oldBoolean.MatchString(n.Value):
		return "a boolean"
	case tag == "!!int", tag == "!!float":
		return "a number"
	default:
		return ""
	}
}

// encrypted reports whether SOPS has replaced the value.
func (n node) encrypted() bool { return strings.HasPrefix(n.text(), "ENC[") }

// keys yields every key at any depth, where it is written rather than where an alias repeats it.
func (n node) keys(yield func(key node)) {
	for i, child := range n.Content {
		if n.is(yaml.MappingNode) && i%2 == 0 {
			yield(node{child, n.file})
		}
		node{child, n.file}.keys(yield)
	}
}
