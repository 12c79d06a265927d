package lint

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/command/overlay"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// unknownNamespace stands in for the namespace of a manifest that names none.
const unknownNamespace = "its-namespace"

type linter struct {
	// known holds the objects that others may be compared with, and manifests has the origin of each.
	known     *overlay.Overlay
	manifests map[object.Ref]*manifest.Object
	findings  []manifest.Finding
}

// lint judges manifests by themselves. They must have been read with unknownNamespace.
func lint(files *manifest.Files) *Report {
	l := linter{
		known:     overlay.Empty(),
		manifests: map[object.Ref]*manifest.Object{},
		findings:  slices.Clone(files.Findings),
	}
	objects := make([]*plan.Object, len(files.Objects))
	counts := map[object.Ref]int{}
	for i, m := range files.Objects {
		objects[i] = describe(m)
		counts[m.Ref]++
	}
	for i, m := range files.Objects {
		// Several manifests of one object are for different clusters, or are patches. None of them counts as a source.
		if counts[m.Ref] == 1 && m.Unreadable == nil && len(variablesIn(m)) == 0 {
			l.known.Put(m.Ref, objects[i])
			l.manifests[m.Ref] = m
		}
	}
	for i, m := range files.Objects {
		l.check(m, objects[i])
	}
	return newReport(len(files.Objects), l.findings)
}

// describe is the object as the controller would see it, with anyVariable for each value that is not known.
func describe(m *manifest.Object) *plan.Object {
	if !annotation.Relevant(m.Annotations) {
		return &plan.Object{Ref: m.Ref, Foreign: true}
	}
	annotations := maps.Clone(m.Annotations)
	maps.Copy(annotations, variablesIn(m))
	for _, key := range m.Unreadable {
		annotations[key] = anyVariable
	}
	o := &plan.Object{
		Ref:      m.Ref,
		Metadata: object.Metadata{Labels: m.Labels, Annotations: annotations},
		Rules:    rules.Parse(m.Ref, annotations),
	}

	body := m.Body()
	typeUnknown := m.Type == "" && (m.Template != "" || m.HiddenKeys != nil)
	if typeUnknown && annotation.ServiceAccounts.In(annotations) != "" {
		body.Type = corev1.SecretTypeDockerConfigJson
	}
	o.SetBody(body)
	return o
}

func (l *linter) check(m *manifest.Object, o *plan.Object) {
	if tool := annotation.PeerTool(m.Annotations); tool != "" {
		l.add(m, manifest.Note, problem.Problem{
			Reason: problem.ReasonNotChecked,
			Cause:  "Reflector ignores these annotations of " + tool,
			Fix:    "to convert them, see reflector adopt",
		})
	}
	if o.Foreign && (m.Certificate == nil || m.Certificate.Problem.IsZero()) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(variablesIn(m))) {
		l.add(m, manifest.Note, problem.Problem{
			Reason:     problem.ReasonNotChecked,
			Annotation: annotation.Key(key),
			Cause:      "it holds a variable that is not expanded",
			Fix:        "make sure that something fills it, as a source whose lists end up blank is open to every namespace",
		})
	}
	for _, found := range l.problems(m, o) {
		if !dependsOnVariable(found, o) {
			l.add(m, manifest.Mistake, found)
		}
	}
	if m.Ref.Kind != object.KindNamespace && o.Rules.Source.Openness().OpenToAll() {
		l.add(m, manifest.Note, problem.Problem{
			Reason:     problem.ReasonOpenedToAll,
			Annotation: annotation.Allowed,
			Cause:      "this source is open to every namespace",
			Fix:        "to limit that, set " + annotation.AllowedNamespaces.Name(),
		})
	}
}

// problems asks the planner for the Warnings that the object would get in any cluster.
func (l *linter) problems(m *manifest.Object, o *plan.Object) (found []problem.Problem) {
	if m.Ref.Kind == object.KindNamespace {
		_, found = rules.ParseNamespace(o.Annotations)
		return found
	}
	cluster := overlay.New(l.known)
	cluster.Put(m.Ref, o)
	w := cluster.In(plan.World{
		Contexts: plan.AnyContext{},
		Memory:   plan.NoMemory{},
		Scope:    config.Scope{AttachPullSecrets: true},
		Now:      time.Now(),
	})

	for _, warning := range plan.Warnings(w, m.Ref, nil) {
		if warning.Reason != problem.ReasonKeyMissing || !m.MoreKeys {
			found = append(found, warning.Problem)
		}
	}
	if !o.Ignored() {
		found = append(found, plan.AutomaticProblems(w, o)...)
	}
	if o.Rules.Mirror != nil {
		found = append(found, l.mirrorProblem(w, o))
	}
	if m.Certificate != nil && !m.HasStrays {
		found = append(found, m.Certificate.Problem)
	}
	return problem.NonZero(found...)
}

func (l *linter) mirrorProblem(w plan.World, mirror *plan.Object) problem.Problem {
	d := plan.Decide(w, mirror.Ref)
	source := l.manifests[d.Source]
	dependsOnKeys := d.Problem.Reason == problem.ReasonKeyMissing || d.Problem.Reason == problem.ReasonTypeMismatch
	switch {
	case isRefusedInAnyCluster(d):
		return refusal(d, source)
	case d.Reason == plan.PullsHelmSecret:
		return explained(d)
	case d.Problem.Reason == problem.ReasonSourceUnavailable && d.Reason != plan.WrongKind:
		// The source may be in other files, or get its annotations from other files.
		return plan.ProtectedProblem(mirror)
	case dependsOnKeys && source != nil && source.MoreKeys:
		return problem.Problem{}
	default:
		return d.Problem
	}
}

func isRefusedInAnyCluster(d plan.Decision) bool {
	namespaceKnown := d.Mirror.Namespace != unknownNamespace && !fluxVariable.MatchString(d.Mirror.Namespace)
	return d.Reason == plan.SourceRefuses && d.Permission.Answer == rules.No &&
		d.SourceObject.Rules.Source != nil && namespaceKnown
}

// explained is the decision's Warning, with the cause that the Warning hides from tenants.
func explained(d plan.Decision) problem.Problem {
	found := d.Problem
	cause := d.Explain()
	found.Cause = cause.Why
	found.Fix = cause.Fix
	return found
}

// refusal says more than the Warning would, as whoever has both files has no secret to keep.
func refusal(d plan.Decision, source *manifest.Object) problem.Problem {
	found := d.Problem
	found.Cause = "the source at " + source.String() + " does not allow this namespace"
	if d.Permission.Rule == annotation.ConfigMapKeys {
		found.Cause = "the source at " + source.String() + " lets no key into a ConfigMap"
		found.Fix = "give it " + annotation.ConfigMapKeys.Name()
	}
	return found
}

func (l *linter) add(m *manifest.Object, level manifest.Level, found problem.Problem) {
	place := m.PlaceOf(cmp.Or(found.Annotation, annotation.Reflects))
	l.findings = append(l.findings, manifest.Finding{Place: place, Level: level, Problem: found})
}
