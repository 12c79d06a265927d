package inspect

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// UnknownNamespace stands in for the namespace of a manifest that names none.
const UnknownNamespace = "its-namespace"

// Lint judges manifests by themselves. They must have been read with UnknownNamespace.
func Lint(files *manifest.Files) *LintReport {
	l := linter{known: newOverlay(noCluster{}), manifests: map[rules.Ref]*manifest.Object{}, findings: slices.Clone(files.Findings)}
	objects, counts := make([]*plan.Object, len(files.Objects)), map[rules.Ref]int{}
	for i, m := range files.Objects {
		objects[i] = describe(m)
		counts[m.Ref]++
	}
	for i, m := range files.Objects {
		// Several manifests of one object are for different clusters, or are patches. None is then the source of another.
		if counts[m.Ref] == 1 && m.Unreadable == nil && len(variablesIn(m)) == 0 {
			l.known.put(m.Ref, objects[i])
			l.manifests[m.Ref] = m
		}
	}
	for i, m := range files.Objects {
		l.check(m, objects[i])
	}
	slices.SortStableFunc(l.findings, func(a, b manifest.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return newLintReport(len(files.Objects), l.findings)
}

type linter struct {
	// known holds the objects that others may be compared with, and manifests has their origin.
	known     *overlay
	manifests map[rules.Ref]*manifest.Object
	findings  []manifest.Finding
}

var (
	// fluxVariable is what Flux's postBuild substitutes.
	fluxVariable = regexp.MustCompile(`\$\{[^}]*\}`)
	// templateAction is what External Secrets evaluates in a template's annotations.
	templateAction = regexp.MustCompile(`\{\{.*?\}\}`)
)

const anyVariable = "${VAR}"

// variablesIn returns our annotations that hold variables, with anyVariable in place of each.
func variablesIn(m *manifest.Object) map[string]string {
	found := map[string]string{}
	for key, value := range rules.Ours(m.Annotations) {
		if m.Template == "ExternalSecret" {
			value = templateAction.ReplaceAllLiteralString(value, anyVariable)
		}
		if fluxVariable.MatchString(value) {
			found[key] = fluxVariable.ReplaceAllLiteralString(value, anyVariable)
		}
	}
	return found
}

func describe(m *manifest.Object) *plan.Object {
	if !rules.Relevant(m.Annotations) {
		return &plan.Object{Ref: m.Ref, Foreign: true}
	}
	annotations := maps.Clone(m.Annotations)
	maps.Copy(annotations, variablesIn(m))
	for _, key := range m.Unreadable {
		annotations[key] = anyVariable
	}
	body := bodyOf(m, nil, nil)
	if m.Type == "" && (m.Template != "" || m.HiddenKeys != nil) && rules.ServiceAccounts.In(annotations) != "" {
		body.Type = corev1.SecretTypeDockerConfigJson // Its real type is not known here.
	}
	o := &plan.Object{Ref: m.Ref, Metadata: plan.Metadata{Labels: m.Labels, Annotations: annotations}, Rules: rules.Parse(m.Ref, annotations), Body: body}
	if o.Rules.Mirror != nil {
		body.SetExtras(o.Rules.Mirror.OwnKeys, nil)
	}
	return o
}

func (l *linter) check(m *manifest.Object, object *plan.Object) {
	if tool := rules.PeerTool(m.Annotations); tool != "" {
		l.add(m, manifest.Note, rules.Problem{Reason: manifest.NotChecked, Cause: "Reflector ignores these annotations of " + tool, Fix: "to convert them, see reflector adopt"})
	}
	if object.Foreign && (m.Certificate == nil || m.Certificate.Problem.IsZero()) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(variablesIn(m))) {
		l.add(m, manifest.Note, rules.Problem{
			Reason: manifest.NotChecked, Annotation: rules.Annotation(key), Cause: "it holds a variable that is not expanded",
			Fix: "make sure that something fills it, as a source whose lists end up blank is open to every namespace",
		})
	}
	for _, problem := range l.problems(m, object) {
		// Beside a variable, only another entry of the same list can be judged.
		open := strings.Contains(object.Annotations[string(problem.Annotation)], anyVariable) && problem.Reason != rules.UnknownAnnotation
		aboutAnEntry := problem.Reason == rules.SuspiciousPattern || strings.Contains(problem.Cause, "not a valid regular expression")
		if !problem.IsZero() && (!open || aboutAnEntry && !strings.Contains(problem.Cause, anyVariable)) {
			l.add(m, manifest.Mistake, problem)
		}
	}
	if m.Ref.Kind != rules.KindNamespace && object.Rules.Source.Openness().OpenToAll() {
		l.add(m, manifest.Note, rules.Problem{
			Reason: rules.OpenedToAll, Annotation: rules.Allowed, Cause: "this source is open to every namespace", Fix: "to limit that, set " + rules.AllowedNamespaces.Name(),
		})
	}
}

// problems asks the planner for the Warnings that the object would get in any cluster.
func (l *linter) problems(m *manifest.Object, object *plan.Object) (found []rules.Problem) {
	if m.Ref.Kind == rules.KindNamespace {
		_, found = rules.ParseNamespace(object.Annotations)
		return found
	}
	cluster := newOverlay(l.known)
	cluster.put(m.Ref, object)
	w := cluster.in(plan.World{Now: time.Now(), Scope: rules.Scope{AttachPullSecrets: true}})
	for _, warning := range plan.Warnings(w, m.Ref, nil) {
		if warning.Reason != rules.KeyMissing || !m.MoreKeys {
			found = append(found, warning.Problem)
		}
	}
	if !object.Ignored() {
		found = append(found, plan.AutomaticProblems(w, object)...)
	}
	if object.Rules.Mirror != nil {
		found = append(found, l.mirrorProblem(w, object))
	}
	if m.Certificate != nil && !m.HasStrays {
		found = append(found, m.Certificate.Problem)
	}
	return found
}

func (l *linter) mirrorProblem(w plan.World, mirror *plan.Object) rules.Problem {
	d := plan.Decide(w, mirror.Ref)
	source := l.manifests[d.Source]
	switch {
	case d.Problem.Reason == rules.SourceUnavailable && d.Problem != plan.WrongKind(d.Mirror, d.Source):
		// The source may be elsewhere, or get its annotations elsewhere.
		if source == nil || d.SourceObject.Rules.Source == nil || d.Permission.Answer != rules.No || mirror.Ref.Namespace == UnknownNamespace || fluxVariable.MatchString(mirror.Ref.Namespace) {
			return plan.ProtectedProblem(mirror)
		}
		d.Problem.Cause = "the source at " + source.String() + " does not allow this namespace"
		if d.Permission.Rule == rules.ConfigMapKeys {
			d.Problem.Cause, d.Problem.Fix = "the source at "+source.String()+" lets no key into a ConfigMap", "give it "+rules.ConfigMapKeys.Name()
		}
	case source != nil && source.MoreKeys && (d.Problem.Reason == rules.KeyMissing || d.Problem.Reason == rules.TypeMismatch):
		return rules.Problem{}
	}
	return d.Problem
}

func (l *linter) add(m *manifest.Object, level manifest.Level, problem rules.Problem) {
	l.findings = append(l.findings, manifest.Finding{Place: m.PlaceOf(cmp.Or(problem.Annotation, rules.Reflects)), Level: level, Problem: problem})
}
