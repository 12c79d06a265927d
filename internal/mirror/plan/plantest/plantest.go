// Package plantest has a cluster in memory, for the unit tests of the planner and of all that asks it.
package plantest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// Now is the time in every World.
var Now = time.Unix(1e9, 0)

// Cluster is a plan.Cluster in which everything has been read. It has the namespaces vault, app and ops.
// Every source that is missing has been so for a minute.
type Cluster struct {
	Objects          map[object.Ref]*plan.Object
	NamespacesByName map[string]*rules.Namespace
	AllCertificates  []*certmanager.Certificate
	// Users has the pods and the like that use each mirror, and UsageFailure fails each look for those.
	Users        map[object.Ref][]object.Ref
	UsageFailure string
	// LookedAt is the time of the last such look.
	LookedAt time.Time
	Scope    config.Scope
	Memory   Memory

	// Incomplete is set while the objects are not known, and CertificatesUnlisted while the Certificates are not.
	Incomplete, CertificatesUnlisted bool
	// Stale is the kind whose watcher is stale.
	Stale object.Kind
}

// NewCluster passes over a nil object.
func NewCluster(objects ...*plan.Object) *Cluster {
	c := &Cluster{Objects: map[object.Ref]*plan.Object{}, NamespacesByName: map[string]*rules.Namespace{}, LookedAt: Now}
	for _, name := range []string{"vault", "app", "ops"} {
		c.NamespacesByName[name] = &rules.Namespace{Name: name, Exists: rules.Yes, Labels: labels.Set{}}
	}
	for _, o := range objects {
		if o != nil {
			c.Objects[o.Ref] = o
		}
	}
	return c
}

// World has the cluster as the hub.
func (c *Cluster) World() plan.World {
	return plan.World{Source: c, Target: c, Contexts: plan.AnyContext{}, Memory: &c.Memory, Scope: c.Scope, Now: Now}
}

// Decide is plan.Decide for the Secret called "namespace/name".
func (c *Cluster) Decide(path string) plan.Decision { return plan.Decide(c.World(), Ref(path)) }

// Apply does what the API server would.
func (c *Cluster) Apply(d plan.Decision) {
	if d.Action == plan.Delete {
		delete(c.Objects, d.Mirror)
		return
	}
	written := plan.Stamp(d, time.Unix(0, 0))
	c.Complete(written, d.Donor())
	c.Objects[d.Mirror] = Parsed(written)
}

// Complete gives an object that is about to be written the values that it lacks.
func (c *Cluster) Complete(o *plan.Object, donor object.Ref) {
	if o.Body.Content.LacksValues() {
		body := *o.Body
		body.Content = body.Content.WithValuesFrom(c.Objects[donor].Body.Content)
		o.Body = &body
	}
}

// Usage implements plan.Cluster.
func (c *Cluster) Usage(mirror object.Ref) plan.Usage {
	return plan.Usage{Users: c.Users[mirror], Failure: c.UsageFailure, Began: c.LookedAt, Ended: c.LookedAt}
}

// MirrorsIn implements plan.Cluster.
func (c *Cluster) MirrorsIn(namespace string) (mirrors []object.Ref) {
	for ref, o := range c.Objects {
		if o.Rules.Mirror != nil && ref.Namespace == namespace {
			mirrors = append(mirrors, ref)
		}
	}
	return mirrors
}

// Object implements plan.Cluster.
func (c *Cluster) Object(ref object.Ref) (*plan.Object, bool) { return c.Objects[ref], !c.Incomplete }

// Fresh implements plan.Cluster.
func (c *Cluster) Fresh(ref object.Ref) bool { return ref.Kind != c.Stale }

// MissingSince implements plan.Cluster.
func (c *Cluster) MissingSince(object.Ref) time.Time { return Now.Add(-time.Minute) }

// Chains remembers nothing, as tests change the cluster's objects freely.
func (c *Cluster) Chains() *plan.Chains { return &plan.Chains{} }

// MirrorsOf implements plan.Cluster.
func (c *Cluster) MirrorsOf(source object.Ref) (mirrors []object.Ref) {
	for ref, o := range c.Objects {
		if o.Rules.Mirror != nil && o.Rules.Mirror.Source == source {
			mirrors = append(mirrors, ref)
		}
	}
	return mirrors
}

// Namespaces implements plan.Cluster.
func (c *Cluster) Namespaces([]rules.Hint) []*rules.Namespace {
	return slices.Collect(maps.Values(c.NamespacesByName))
}

// Namespace implements plan.Cluster.
func (c *Cluster) Namespace(name string) *rules.Namespace {
	return cmp.Or(c.NamespacesByName[name], &rules.Namespace{Name: name, Exists: rules.Unknown})
}

// AutoSources implements plan.Cluster.
func (c *Cluster) AutoSources(mirror object.Ref, _ *rules.Namespace) (sources []*plan.Object) {
	mirror.Cluster = ""
	for _, ref := range slices.SortedFunc(maps.Keys(c.Objects), object.CompareRefs) {
		if o := c.Objects[ref]; slices.Contains(o.MirrorsIn(mirror.Namespace), mirror) {
			sources = append(sources, o)
		}
	}
	return sources
}

// Certificates implements plan.Cluster.
func (c *Cluster) Certificates(secret object.Ref) (found []*certmanager.Certificate, known bool) {
	for _, certificate := range c.AllCertificates {
		if certificate.Secret == secret {
			found = append(found, certificate)
		}
	}
	return found, !c.CertificatesUnlisted
}

// AddCertificate adds a Certificate for the Secret called "namespace/name", with the annotations as its template.
func (c *Cluster) AddCertificate(path string, template ...Notes) {
	certificate := &certmanager.Certificate{Secret: Ref(path), Template: Secret(path, "", template...).Rules}
	c.AllCertificates = append(c.AllCertificates, certificate)
}

// Memory is a plan.Memory that gives the same answers about every mirror. The zero Memory knows of nothing.
type Memory struct {
	plan.NoMemory
	Remembered      plan.Deadline
	NextRepair      time.Time
	Many, Uncounted bool
	StalledMirror   object.Ref
	Altered         *plan.AlteredWrite
}

// Deadline implements plan.Memory.
func (m *Memory) Deadline(object.Ref) plan.Deadline { return m.Remembered }

// IsOneOfMany implements plan.Memory.
func (m *Memory) IsOneOfMany(_, _ object.Ref) (many, known bool) { return m.Many, !m.Uncounted }

// Stalled implements plan.Memory.
func (m *Memory) Stalled(mirror object.Ref) bool { return mirror == m.StalledMirror }

// RepairDue implements plan.Memory.
func (m *Memory) RepairDue(plan.Write) time.Time { return m.NextRepair }

// Rival implements plan.Memory.
func (m *Memory) Rival(object.Ref) (string, bool) { return "gitops", !m.NextRepair.IsZero() }

// AlteredWrite implements plan.Memory.
func (m *Memory) AlteredWrite(object.Ref) (plan.AlteredWrite, bool) {
	return *cmp.Or(m.Altered, &plan.AlteredWrite{}), m.Altered != nil
}
