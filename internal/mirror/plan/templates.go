package plan

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/problem"
)

// This file has what the planner keeps of a direct mirror's templates, which the offer renders.

// templates are the mirror's own. An automatic mirror has none.
func (d Decision) templates() rules.Templates {
	if d.Automatic || d.Current == nil || d.Current.Rules.Mirror == nil {
		return rules.Templates{}
	}
	return d.Current.Rules.Mirror.Templates
}

// failTemplate is for a mirror whose own template, or whose source's, gives no output.
func (d *Decision) failTemplate(failure problem.Problem) {
	d.Reason = TemplateFails
	// The source has a Warning of its own, which is where the problems of automatic mirrors go.
	if !d.Automatic {
		d.Problem = failure
	}
}

// inputsMark is the value of reflected-inputs: input:output, for each key that a template of the mirror uses.
// A template can be changed while its old output stays, so only this mark tells what that output was made from.
func (d Decision) inputsMark() string {
	var pairs []string
	for _, t := range d.templates().List {
		for _, input := range t.Inputs() {
			pairs = append(pairs, input+":"+t.Key)
		}
		if len(t.Inputs()) == 0 {
			pairs = append(pairs, ":"+t.Key)
		}
	}
	return strings.Join(pairs, ",")
}

func (d Decision) inputsMarkDiffers() bool {
	return d.Current.Filled() && annotation.ReflectedInputs.In(d.Current.Annotations) != d.inputsMark()
}

// madeFrom lists, for each key that the mirror's own templates have made, the source's keys that went into it.
func (o *Object) madeFrom() map[string][]string {
	mark := annotation.ReflectedInputs.In(o.Annotations)
	if mark == "" {
		return nil
	}
	inputs := map[string][]string{}
	for pair := range strings.SplitSeq(mark, ",") {
		input, output, _ := strings.Cut(pair, ":")
		if inputs[output] == nil {
			inputs[output] = []string{}
		}
		if input != "" {
			inputs[output] = append(inputs[output], input)
		}
	}
	return inputs
}

// OriginsOf names the keys of its source from which a mirror has the values under some names.
func (o *Object) OriginsOf(names ...string) sets.Set[string] {
	madeFrom := o.madeFrom()
	keys := sets.New[string]()
	for _, name := range names {
		if inputs := madeFrom[name]; inputs != nil {
			keys.Insert(inputs...)
		} else {
			key, _ := o.Rules.Mirror.Mapping.Origin(name)
			keys.Insert(key)
		}
	}
	return keys
}
