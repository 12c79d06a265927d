package offer

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/template"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file renders templates. A source's come first of all steps, so their output is filtered, renamed and
// checked like any other key. A direct mirror's come last, and see only what has passed the source's filters.

// rendered is a source's body, with the output of its templates.
type rendered struct {
	*object.Body
	// failures has the problem of each template that gives no output, by its key.
	failures map[string]problem.Problem
}

func (o *Offers) render() rendered {
	body := o.source.Body
	templates := o.source.Rules.Source.Templates()
	if templates.List == nil {
		return rendered{Body: body}
	}
	// reflection-keys applies to every mirror, so no other output could ever leave the source.
	filter := o.source.Rules.Source.KeyFilter(annotation.Keys)
	r := renderer{content: body.Content, sees: body.Content.Has, isTaken: body.Content.Has, room: corev1.MaxSecretSize}
	outputs, failures := r.renderAll(templates, filter.Admits)
	return rendered{Body: body.With(outputs), failures: failures}
}

// CarrierOf names the key under which the offer gives the value of one of the source's keys.
// That is the key itself, unless only the output of a template has the value.
func (o *Offer) CarrierOf(key string) string {
	if o.Keys.Admits(key) {
		return key
	}
	for _, t := range o.offers.source.Rules.Source.Templates().List {
		if o.Gives(t.Key) && slices.Contains(t.Inputs(), key) {
			return t.Key
		}
	}
	return key
}

// templateProblem is the problem of the first template of the source that should give the offer a key, and does not.
func (o *Offer) templateProblem() problem.Problem {
	templates := o.offers.source.Rules.Source.Templates()
	if templates.Invalid {
		return problem.SourceTemplateFails(problem.ReasonInvalidAnnotation)
	}
	for _, t := range templates.List {
		if failure, failed := o.offers.body().failures[t.Key]; failed && o.Keys.Admits(t.Key) {
			return problem.SourceTemplateFails(failure.Reason)
		}
	}
	return problem.Problem{}
}

// withTemplates adds the output of a direct mirror's templates to the body that the offer gives that mirror.
func (o *Offer) withTemplates(body object.Body, templates rules.Templates) Data {
	r := renderer{content: o.offers.Content(), sees: o.Gives, isTaken: body.Content.Has, room: corev1.MaxSecretSize}
	for _, key := range body.Content.Keys() {
		r.room -= body.Content.ValueSize(key)
	}
	outputs, failures := r.renderAll(templates, rules.KeyFilter{}.Admits)
	for _, t := range templates.List {
		if failure, failed := failures[t.Key]; failed {
			return Data{Problem: failure, ByTemplate: true}
		}
		// Each input is public, but two of them may be the halves of a private key.
		if o.toConfigMap && isPrivateKey(t.Key, outputs[t.Key]) {
			return Data{Problem: problem.TemplateMakesPrivateKey(t.Key), ByTemplate: true}
		}
	}
	return Data{Body: *body.With(outputs)}
}

// renderer renders the templates of one object.
type renderer struct {
	content *object.Content
	// sees picks the keys of the content that a template may use.
	sees func(key string) bool
	// isTaken picks the keys that something else than a template gives.
	isTaken func(key string) bool
	// room is how many bytes all further output may take.
	room int
}

// renderAll passes over the templates that have a mistake, and those whose key is not wanted.
func (r *renderer) renderAll(
	templates rules.Templates, isWanted func(key string) bool,
) (outputs map[string][]byte, failures map[string]problem.Problem) {
	outputs = map[string][]byte{}
	failures = map[string]problem.Problem{}
	for _, t := range templates.List {
		if t.Template == nil || !isWanted(t.Key) {
			continue
		}
		if output, failure := r.render(t); failure.IsZero() {
			outputs[t.Key] = output
		} else {
			failures[t.Key] = failure
		}
	}
	return outputs, failures
}

func (r *renderer) render(t rules.Template) ([]byte, problem.Problem) {
	if r.isTaken(t.Key) {
		return nil, problem.TemplateConflict(t.Key, "the source has a key of that name")
	}
	if missing := missingKeys(t.Annotation(), slices.Clone(t.Inputs()), r.sees); !missing.IsZero() {
		return nil, missing
	}
	output, err := t.Render(r.content, r.room)
	switch {
	case errors.Is(err, template.ErrTooLarge):
		return nil, problem.TemplateTooLarge(t.Key, corev1.MaxSecretSize)
	case err != nil:
		return nil, problem.TemplateNeedsText(t.Key)
	}
	r.room -= len(output)
	return output, problem.Problem{}
}
