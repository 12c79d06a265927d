package adopt

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// conversion is a Plan in the making.
type conversion struct {
	*Plan
	*inventory
	declared config.Declarations
	sources  map[object.Ref]source
	// pushers holds the sources that push, by their kind and name.
	pushers group.Sets[object.Ref, object.Ref]
}

// source is an object that is converted, with the rules that it will then have.
type source struct {
	*candidate
	rules   rules.Rules
	byKubed bool
}

func convert(in *inventory, declared config.Declarations) *Plan {
	c := &conversion{
		Plan: &Plan{
			Changes:   []*Change{},
			LeftAlone: []Remark{},
			Notes:     []Remark{},
			Running:   append([]string{}, in.running...),
		},
		inventory: in,
		declared:  declared,
		sources:   map[object.Ref]source{},
	}
	refs := slices.SortedFunc(maps.Keys(in.objects), object.CompareRefs)
	for _, ref := range refs {
		if o := in.objects[ref]; !o.isKubedCopy() {
			c.convertSource(o)
		}
	}
	for _, ref := range refs {
		if err := c.convertMirror(in.objects[ref]); err != nil {
			c.leave(ref, err.Error())
		}
	}
	for _, ref := range in.unmirrored {
		c.leave(ref, "Reflector does not mirror this kind, so nothing will keep it in step")
	}
	c.noteGaps()
	slices.SortStableFunc(c.LeftAlone, func(a, b Remark) int { return object.CompareRefs(a.Ref, b.Ref) })
	return c.Plan
}

func (c *conversion) leave(ref object.Ref, why string) {
	c.LeftAlone = append(c.LeftAlone, Remark{ref, why})
}

// convertMirror returns an error for a copy or a stub that must be left alone.
func (c *conversion) convertMirror(o *candidate) error {
	switch marked := o.present(replicatorMarks...) != nil; {
	case c.namespace(o.Namespace).Terminating:
		return nil
	case o.isKubedCopy():
		return c.convertKubedCopy(o)
	case o.has(replicateFrom):
		return c.convertStub(o)
	case marked && !o.pushes():
		return c.convertReplicatorCopy(o)
	default:
		return nil
	}
}

// selects reports whether the old tool pushed the source to the namespace. It knew nothing of opting out.
func (c *conversion) selects(s source, namespace string) bool {
	ns := *c.namespace(namespace)
	ns.AutoDisabled = rules.No
	return s.candidate != nil && namespace != s.Namespace && s.rules.Source.Wants(&ns, true).Answer == rules.Yes
}

func (c *conversion) convertStub(o *candidate) error {
	ref, valid := o.pulls()
	origin := c.objects[ref]
	if !valid || origin == nil {
		return errors.New("its replicate-from names no object that exists")
	}
	s := c.sources[ref]
	if s.candidate == nil {
		s = source{candidate: origin, rules: rules.Parse(ref, origin.Annotations)}
	}
	if s.rules.Source.Allows(c.namespace(o.Namespace)).Answer != rules.Yes {
		why := "its source " + ref.Path() + " does not allow this namespace"
		if o.has(replicatedVersion) && (o.Kind == object.KindConfigMap || c.flags.replicatorAllowsAll) {
			why += ", though kubernetes-replicator filled it without asking. It keeps its data, but will get no more"
		}
		return errors.New(why + ". If it should, add the namespace to the source's " + annotation.AllowedNamespaces.Name() +
			" after --apply, and run adopt again")
	}
	oldKeys := o.present(append(slices.Clone(replicatorMarks), replicateFrom)...)
	return c.addMirror(o, s, &Change{Role: Stub, Why: "a stub that pulls " + ref.Path(), Remove: oldKeys})
}

// convertReplicatorCopy has to find the source, as the marks do not name it.
func (c *conversion) convertReplicatorCopy(o *candidate) error {
	var pushers []source
	for _, ref := range object.SortRefs(c.pushers.List(o.At("", o.Name))) {
		if s := c.sources[ref]; !s.byKubed && c.selects(s, o.Namespace) {
			pushers = append(pushers, s)
		}
	}
	if pushers == nil {
		return errors.New("it has kubernetes-replicator's marks, but no source that is converted selects its namespace. " +
			"It may be in use")
	}
	keys := o.replicatedKeys()
	for _, evidence := range []struct {
		why   string
		holds func(source) bool
	}{
		{
			"an earlier run began to take it over",
			func(s source) bool { return annotation.Reflects.In(o.Annotations) == s.Path() },
		},
		{"it has that source's version", func(s source) bool { return o.Annotations[replicatedVersion] == s.Version }},
		{"it has that source's data", func(s source) bool {
			differs := func(key string) bool { return s.Digests[key] != o.Digests[key] || !s.hasKey(key) }
			return len(keys) > 0 && !slices.ContainsFunc(keys, differs)
		}},
	} {
		found := slices.DeleteFunc(slices.Clone(pushers), func(s source) bool { return !evidence.holds(s) })
		if len(found) == 1 {
			return c.addMirror(o, found[0], &Change{Role: Automatic, Why: evidence.why, Remove: o.present(replicatorMarks...)})
		}
	}
	return errors.New("neither its version mark nor its data shows which source it came from. " +
		"To hand it over, give it " + annotation.Reflects.Name())
}

func (c *conversion) convertKubedCopy(o *candidate) error {
	var origin struct{ UID string }
	_ = json.Unmarshal([]byte(o.Annotations[kubedOrigin]), &origin) // What cannot be read matches no source.
	switch s := c.sources[o.kubedSource()]; {
	case o.has(kubedSync) || o.has(kubedContexts):
		return errors.New("it is a copy of kubed's that passes itself on, and a mirror makes no automatic mirrors")
	case s.candidate == nil || !s.byKubed:
		return errors.New("its origin " + display.Quote(o.kubedSource().Path()) + " is no source that is converted here. " +
			"It may be in another cluster")
	case origin.UID != string(s.UID):
		return errors.New("its origin has another UID than " + s.Path() + ", so it may have come from another cluster")
	case o.Name != s.Name || !c.selects(s, o.Namespace):
		return errors.New("it has kubed's labels, but " + s.Path() + " wants no copy of that name there. " +
			"It may be a duplicate that is in use")
	default:
		// kubed copied every annotation. Those of a controller would make the copy a source, and kubectl's holds the data.
		controlling := keysWith(o.Annotations,
			kubedOrigin, annotation.ReplicatorPrefix, annotation.Prefix, corev1.LastAppliedConfigAnnotation)
		remove := slices.DeleteFunc(controlling, func(key string) bool {
			a := annotation.Key(key)
			return a.Row().On == annotation.Mark || a == annotation.Reflects || a == annotation.OwnKeys
		})
		return c.addMirror(o, s, &Change{
			Role:         Automatic,
			Why:          "it has that source's UID",
			Remove:       remove,
			RemoveLabels: keysWith(o.Labels, kubedOrigin),
		})
	}
}

// addMirror completes a change.
// A copy that Reflector would delete, or that someone else has a part in, becomes a direct mirror.
func (c *conversion) addMirror(o *candidate, s source, change *Change) error {
	if reflects := annotation.Reflects.In(o.Annotations); reflects != "" && reflects != s.Path() {
		return errors.New("it already reflects another source")
	}
	change.Ref = o.Ref
	change.Source = s.Ref
	change.object = o
	change.Set = map[annotation.Key]string{annotation.Reflects: s.Path()}
	// kubed removed any other key, and kubernetes-replicator merged.
	own := slices.DeleteFunc(slices.Sorted(maps.Keys(o.Digests)), func(key string) bool {
		return s.byKubed && change.Role != Stub || s.hasKey(key) || slices.Contains(o.replicatedKeys(), key)
	})
	if len(own) > rules.MaxOwnKeys {
		return errors.New("it has more keys of its own than " + annotation.OwnKeys.Name() + " can list")
	}
	if len(own) > 0 {
		change.Set[annotation.OwnKeys] = strings.Join(own, ",")
	}
	c.Changes = append(c.Changes, change)
	if change.Role == Stub {
		return nil
	}

	change.Role = Direct
	switch {
	case len(own) > 0:
		change.Why += ", and keys of its own: " + display.Enumerate(own)
	case c.sources[o.Ref].candidate != nil:
		change.Why += ", but others pull from it"
	case o.Type != s.Type || o.Immutable:
		change.Why += ", but is immutable or of another type"
	case c.namespace(o.Namespace).AutoDisabled != rules.No:
		change.Why += ", but its namespace takes no automatic mirrors"
	default:
		change.Role = Automatic
	}
	// What the old tool copied should go on following the source.
	labels, annotations := s.rules.Source.Copying()
	marks := map[annotation.Key]string{
		annotation.ReflectedLabels:      copied(o.Labels, s.Labels, labels),
		annotation.ReflectedAnnotations: copied(o.Annotations, s.Annotations, annotations),
	}
	for mark, keys := range marks {
		if keys != "" {
			change.Set[mark] = keys
		}
	}
	return nil
}

func copied(have, source map[string]string, rule rules.Copying) string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(have)), func(key string) bool {
		_, shared := source[key]
		return !shared || rule.Copies(key) != rules.Yes
	}), ",")
}

// noteGaps names the namespaces that a source selects, and in which the old tool has left no copy.
func (c *conversion) noteGaps() {
	for _, ref := range slices.SortedFunc(maps.Keys(c.sources), object.CompareRefs) {
		var empty []string
		for _, ns := range c.namespaces {
			switch name := ref.At(ns.Name, ref.Name); {
			case ns.Terminating || !c.selects(c.sources[ref], ns.Name):
			case !c.names.Has(name):
				empty = append(empty, ns.Name)
			case c.objects[name] == nil:
				c.leave(name, ref.Path()+" wants its name, but it has no mark of the old tool's")
			}
		}
		if empty != nil {
			note := "Reflector will make the copies that are missing, in " + strings.Join(empty, ", ")
			c.Notes = append(c.Notes, Remark{ref, note})
		}
	}
}
