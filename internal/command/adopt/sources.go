package adopt

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// The annotations of kubernetes-replicator.
const (
	replicateTo         = annotation.ReplicatorPrefix + "replicate-to"
	replicateToMatching = annotation.ReplicatorPrefix + "replicate-to-matching"
	replicationAllowed  = annotation.ReplicatorPrefix + "replication-allowed"
	allowedNamespaces   = annotation.ReplicatorPrefix + "replication-allowed-namespaces"
	stripLabels         = annotation.ReplicatorPrefix + "strip-labels"
	keepOwners          = annotation.ReplicatorPrefix + "keep-owner-references"
	replicateFrom       = annotation.ReplicatorPrefix + "replicate-from"
	replicatedAt        = annotation.ReplicatorPrefix + "replicated-at"
	replicatedVersion   = annotation.ReplicatorPrefix + "replicated-from-version"
	replicatedKeys      = annotation.ReplicatorPrefix + "replicated-keys"
)

// The annotations of kubed. Its marks are the annotation origin, and labels that start with that.
const (
	kubedSync     = annotation.KubedPrefix + "sync"
	kubedContexts = annotation.KubedPrefix + "sync-contexts"
	kubedOrigin   = annotation.KubedPrefix + "origin"
)

var (
	replicatorSourceKeys = []string{
		replicateTo, replicateToMatching, replicationAllowed, allowedNamespaces, stripLabels, keepOwners,
	}
	replicatorMarks = []string{replicatedAt, replicatedVersion, replicatedKeys}
)

// intent is what an old tool's annotations ask of a source.
type intent struct {
	push, pull, excluded        reach
	copyLabels, copyAnnotations bool
	// converted are the old annotations that it replaces.
	converted []string
	notes     []string
}

// readIntent returns an error for a source that must be left alone.
func (c *conversion) readIntent(o *candidate) (in intent, err error) {
	in.converted = o.present(replicatorSourceKeys...)
	switch {
	case o.Type == corev1.SecretTypeServiceAccountToken, o.Type == corev1.SecretTypeBootstrapToken,
		strings.HasPrefix(string(o.Type), "helm.sh"):
		return in, fmt.Errorf("Reflector makes no Secret of type %s", o.Type) //nolint:staticcheck // It starts with a name.
	case c.declared[o.Ref] != nil:
		return in, errors.New("--sources-file declares it, so its annotations would not count")
	case o.has(kubedSync) && (o.has(replicateTo) || o.has(replicateToMatching)):
		return in, errors.New("both kubed and kubernetes-replicator push it; remove the annotations of one")
	}
	if in.converted != nil {
		err = c.readReplicator(o, &in)
	}
	if o.has(kubedSync) && err == nil {
		err = c.readKubed(o, &in)
	}
	if !in.push.isZero() && o.has(string(annotation.Reflects)) {
		err = errors.New("it is itself a mirror, and a mirror makes no automatic mirrors")
	}
	return in, err
}

func (c *conversion) readReplicator(o *candidate, in *intent) error {
	if slices.Contains(c.flags.replicatorSkips, o.Kind) {
		return errors.New("kubernetes-replicator was told not to replicate its kind")
	}
	if allowed, _ := strconv.ParseBool(o.Annotations[replicationAllowed]); allowed {
		in.pull.addPatterns(o.Annotations[allowedNamespaces], c.namespaces)
	}
	if o.has(replicateFrom) {
		return nil // What pulls never pushes.
	}
	in.push.addPatterns(o.Annotations[replicateTo], c.namespaces)
	if selector, err := labels.Parse(o.Annotations[replicateToMatching]); o.has(replicateToMatching) && err == nil {
		in.push.addSelector(o.Annotations[replicateToMatching], selector, c.namespaces)
	}
	if in.push.isZero() {
		return nil
	}
	for _, entry := range c.flags.replicatorExcludes {
		patterns := wholeNamePatterns(entry)
		in.excluded.add(patterns...)
		if patterns == nil {
			return fmt.Errorf("kubernetes-replicator's --exclude-namespaces has %s, which Reflector cannot express",
				display.Quote(entry))
		}
	}
	in.copyLabels = !o.has(stripLabels)
	if in.copyLabels && !in.pull.isZero() {
		in.copyLabels = false
		in.notes = append(in.notes, "its labels are no longer copied, "+
			"as they would then reach stubs too; add "+annotation.CopyLabels.Name()+" if that is fine")
	}
	if o.Annotations[keepOwners] == "true" {
		in.notes = append(in.notes, "its owners are no longer copied")
	}
	return nil
}

func (c *conversion) readKubed(o *candidate, in *intent) error {
	text := o.Annotations[kubedSync]
	if text == "true" {
		text = ""
	}
	selector, err := labels.Parse(text)
	selected := func(ns *rules.Namespace) bool { return selector.Matches(ns.Labels) }
	switch {
	case err != nil:
		return fmt.Errorf("its sync is %s, which is no label selector, so kubed changed nothing", display.Quote(text))
	case c.flags.kubedSourceNamespace != "" && o.Namespace != c.flags.kubedSourceNamespace:
		return errors.New("it is outside kubed's --config-source-namespace")
	case onlyNamesLabels(selector) && !slices.ContainsFunc(c.namespaces, selected):
		return fmt.Errorf("its sync is %s, which kubed takes for the names of labels that no namespace has",
			display.Quote(text))
	}
	in.push.addSelector(text, selector, c.namespaces)
	in.copyLabels = in.pull.isZero()
	in.copyAnnotations = in.pull.isZero()
	in.converted = append(in.converted, kubedSync)
	return nil
}

// onlyNamesLabels picks out "false" and "ns1,ns2", which were hardly meant as selectors.
func onlyNamesLabels(selector labels.Selector) bool {
	requirements, _ := selector.Requirements()
	hasValue := func(r labels.Requirement) bool { return r.Operator() != selection.Exists }
	return !selector.Empty() && !slices.ContainsFunc(requirements, hasValue)
}

// annotations says the same in Reflector's words. For nobody that is none, as a blank list would mean everybody.
func (in intent) annotations() map[annotation.Key]string {
	set := map[annotation.Key]string{}
	put := func(a annotation.Key, value string, when bool) {
		if when && value != "" {
			set[a] = value
		}
	}
	allowed := reach{list: slices.Clone(in.push.list), selector: in.push.selector}
	pushes := !in.push.isZero()
	pulls := !in.pull.isZero()
	allowed.add(in.pull.list...)
	put(annotation.Allowed, "true", pushes || pulls)
	put(annotation.AllowedNamespaces, strings.Join(allowed.list, ","), true)
	put(annotation.AllowedSelector, allowed.selector, true)
	put(annotation.AutoEnabled, "true", pushes)
	put(annotation.AutoNamespaces, strings.Join(in.push.list, ","), pulls)
	put(annotation.AutoSelector, in.push.selector, pulls)
	put(annotation.ExcludedNamespaces, strings.Join(in.excluded.list, ","), true)
	put(annotation.CopyLabels, "true", pushes && in.copyLabels)
	put(annotation.CopyAnnotations, "true", pushes && in.copyAnnotations)
	return set
}

// convertSource adds the change for a source, or leaves it alone.
func (c *conversion) convertSource(o *candidate) {
	if o.Annotations[kubedContexts] != "" {
		c.leave(o.Ref, "its sync-contexts is not converted: "+annotation.Clusters.Name()+
			" fills every namespace that the lists name, where kubed filled one. Set that by hand")
	}
	in, err := c.readIntent(o)
	if in.converted == nil && err == nil {
		return
	}
	set := in.annotations()
	after := map[string]string{}
	for a, value := range set {
		after[string(a)] = value
	}
	// After a run that was interrupted, it has just these.
	for key, value := range annotation.Ours(o.Annotations) {
		if annotation.Key(key).Row().IsForSources() && value != after[key] && err == nil {
			err = errors.New("it already has other annotations of Reflector's; remove those, or the old tool's")
		}
	}
	parsed := rules.Parse(o.Ref, after)
	if problems := parsed.Problems(); len(problems) > 0 && err == nil {
		err = errors.New(problems[0].Why())
	}
	if err != nil {
		c.leave(o.Ref, err.Error())
		return
	}

	change := &Change{Ref: o.Ref, Role: Source, Why: "a source", Set: set, Remove: in.converted, object: o}
	if len(set) == 0 {
		change.Why = "a source that allows nobody"
	}
	// Either tool could mark a source as its own copy.
	if o.pushes() && !o.has(replicateFrom) {
		change.Remove = append(change.Remove, o.present(append(slices.Clone(replicatorMarks), kubedOrigin)...)...)
		change.RemoveLabels = keysWith(o.Labels, kubedOrigin)
	}
	for _, original := range slices.Concat(in.push.asNames, in.pull.asNames) {
		in.notes = append(in.notes, display.Quote(original)+" became the names of the namespaces that it matches now, "+
			"if any, as Reflector would read it otherwise")
	}
	for _, note := range in.notes {
		c.Notes = append(c.Notes, Remark{o.Ref, note})
	}
	c.Changes = append(c.Changes, change)
	c.sources[o.Ref] = source{o, parsed, o.has(kubedSync)}
	c.pushers.Put(o.At("", o.Name), o.Ref, parsed.Pushes())
}
