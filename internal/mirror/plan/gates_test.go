package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// gateRow arranges a cluster, and says what then becomes of one mirror.
type gateRow struct {
	arrange func(*Cluster)
	// reason is the gate's, or the change's own if the change goes ahead.
	reason plan.Reason
	// retryIn is zero if only a change in the cluster can end the hold.
	retryIn time.Duration
	warning problem.Reason
}

// checkGates asks the controller's question, in a cluster where the change is due unless a row's arrangement holds it.
func checkGates(t *testing.T, newCluster func() *Cluster, due plan.Change, rows map[string]gateRow) {
	t.Helper()
	for name, row := range rows {
		c := newCluster()
		row.arrange(c)
		d := plan.Next(c.World(), mirrorRef, plan.Attempt{Began: Now})
		if d.State() == plan.InUse {
			assert.True(t, d.MarksOnly(), "%s: even with no grace, a mark shows that the mirror is held", name)
			c.Apply(d)
			d = plan.Next(c.World(), mirrorRef, plan.Attempt{Began: Now})
		}

		assert.Equal(t, row.reason, d.Reason, name)
		assert.Equal(t, row.warning, d.Problem.Reason, name)
		assert.NotEmpty(t, d.Explain().Why, name)
		if row.reason == due.Reason {
			assert.Equal(t, due.Action, d.Action, name)
			continue
		}
		assert.True(t, d.Settled(), name)
		assert.NotZero(t, d.Withheld.Action, name)
		if row.retryIn == 0 {
			assert.Zero(t, d.RetryAt, name)
		} else {
			assert.Equal(t, Now.Add(row.retryIn), d.RetryAt, name)
		}
	}
}

func change(ref object.Ref, edit func(*plan.Object)) func(*Cluster) {
	return func(c *Cluster) { With(c.Objects[ref], edit) }
}

func annotate(ref object.Ref, key annotation.Key, value string) func(*Cluster) {
	return change(ref, func(o *plan.Object) { o.Annotations[string(key)] = value })
}

func both(first, second func(*Cluster)) func(*Cluster) {
	return func(c *Cluster) {
		first(c)
		second(c)
	}
}

func deletedAgo(d time.Duration) func(*Cluster) {
	return change(mirrorRef, func(o *plan.Object) { o.DeletedAt = new(ago(d)) })
}

func TestGatesOnADeletion(t *testing.T) {
	grace := func(c *Cluster) { c.Scope.DeleteGrace = time.Hour }
	remembered := func(in time.Duration) func(*Cluster) {
		return func(c *Cluster) { c.Memory.Remembered.At = Now.Add(in) }
	}
	many := func(c *Cluster) {
		c.Scope.MassDeleteGrace = 2 * time.Hour
		c.Memory.Many = true
	}
	used := func(c *Cluster) {
		c.Users = map[object.Ref][]object.Ref{mirrorRef: {{Kind: "Pod", Namespace: "app", Name: "web"}}}
	}
	ownKeys := func(list string) func(*Cluster) { return annotate(mirrorRef, annotation.OwnKeys, list) }
	template := func(path string, notes ...Notes) func(*Cluster) {
		return func(c *Cluster) { c.AddCertificate(path, notes...) }
	}
	keep := annotate(mirrorRef, annotation.ReflectedKeep, "true")
	unlisted := func(c *Cluster) { c.CertificatesUnlisted = true }
	stale := func(c *Cluster) { c.Stale = object.KindSecret }
	orphan := func() *Cluster { return NewCluster(Secret("app/db", "old", Automatic)) }

	checkGates(t, orphan, plan.Change{Action: plan.Delete, Reason: plan.SourceGone}, map[string]gateRow{
		"nothing holds it": {arrange: func(*Cluster) {}, reason: plan.SourceGone},

		"a claim": {arrange: template("app/db"), reason: plan.MaintainedByOthers},
		"cert-manager's own write": {
			arrange: change(mirrorRef, func(o *plan.Object) { o.Issued = true }),
			reason:  plan.MaintainedByOthers,
		},

		"a template that wants it":  {arrange: template("vault/db", Pushed), reason: plan.CertificateAwaited},
		"a template that does not":  {arrange: template("vault/db", Allowed), reason: plan.SourceGone},
		"another Secret's template": {arrange: template("ops/db", Pushed), reason: plan.SourceGone},
		"a template with a mistake": {
			arrange: template("vault/db", Pushed, Notes{annotation.Keys: ""}),
			reason:  plan.CertificatePossible,
		},
		"unlisted Certificates": {arrange: unlisted, reason: plan.CertificatePossible},

		"keep":                              {arrange: keep, reason: plan.KeepOnDelete},
		"keep beats a possible Certificate": {arrange: both(keep, unlisted), reason: plan.KeepOnDelete},
		"a sure Certificate beats keep": {
			arrange: both(keep, template("vault/db", Pushed)),
			reason:  plan.CertificateAwaited,
		},

		"a new finalizer": {arrange: deletedAgo(time.Second), reason: plan.AwaitsFinalizer, retryIn: 4 * time.Second},
		"an old finalizer": {
			arrange: both(keep, deletedAgo(time.Minute)), reason: plan.FinalizerBlocks, warning: problem.ReasonFinalizerBlocks,
		},

		"not counted yet": {
			arrange: both(many, func(c *Cluster) { c.Memory.Uncounted = true }),
			reason:  plan.NotCounted,
			retryIn: time.Second,
		},
		"a grace that has passed": {arrange: both(grace, remembered(0)), reason: plan.SourceGone},
		"many come too late":      {arrange: both(both(grace, many), remembered(0)), reason: plan.SourceGone},

		"a pod": {arrange: used, reason: plan.MirrorInUse, retryIn: 45 * time.Second, warning: problem.ReasonInUse},
		"a failed look": {
			arrange: func(c *Cluster) { c.UsageFailure = "cannot list pods" },
			reason:  plan.UseUnknown, retryIn: 10 * time.Second, warning: problem.ReasonInUse,
		},
		"an own key":                {arrange: ownKeys("value"), reason: plan.HoldsOwnKeys, warning: problem.ReasonInUse},
		"an own key that is absent": {arrange: ownKeys("other"), reason: plan.SourceGone},
		"unreadable own keys":       {arrange: ownKeys("*"), reason: plan.HoldsOwnKeys, warning: problem.ReasonInUse},

		"a stale watcher":             {arrange: stale, reason: plan.WatcherStale, retryIn: time.Second},
		"a grace, on a stale watcher": {arrange: both(stale, grace), reason: plan.WatcherStale, retryIn: time.Second},
	})
}

func TestGatesOnAnUpdate(t *testing.T) {
	certificate := func(temporary bool, endsIn time.Duration) func(*plan.Object) {
		return func(o *plan.Object) {
			o.Body.Leaves = object.Leaves{{Key: corev1.TLSCertKey, Temporary: temporary, NotAfter: Now.Add(endsIn)}}
		}
	}
	temporary := change(sourceRef, certificate(true, time.Hour))
	typed := func(ref object.Ref, secretType corev1.SecretType) func(*Cluster) {
		return change(ref, func(o *plan.Object) { o.Body.Type = secretType })
	}
	direct := annotate(mirrorRef, annotation.AutoReflects, "False")
	altered := func(stored string) func(*Cluster) {
		return func(c *Cluster) {
			sent := c.Objects[sourceRef].Body.Digest
			c.Memory.Altered = &plan.AlteredWrite{Sent: sent, Stored: Secret("", stored).Body.Digest, Keys: []string{"value"}}
		}
	}
	largeOwnKey := change(mirrorRef, func(o *plan.Object) {
		o.Body = Body(map[string]string{"own": strings.Repeat("x", corev1.MaxSecretSize)})
		o.Annotations[string(annotation.OwnKeys)] = "own"
	})
	unlisted := func(c *Cluster) { c.CertificatesUnlisted = true }
	outdated := func() *Cluster {
		return NewCluster(Secret("vault/db", "new", Pushed), Secret("app/db", "old", Automatic))
	}

	checkGates(t, outdated, plan.Change{Action: plan.Update, Reason: plan.ContentDiffers}, map[string]gateRow{
		"nothing holds it": {arrange: func(*Cluster) {}, reason: plan.ContentDiffers},
		"a stale watcher":  {arrange: func(c *Cluster) { c.Stale = object.KindSecret }, reason: plan.ContentDiffers},

		"a claim": {
			arrange: func(c *Cluster) { c.AddCertificate("app/db") },
			reason:  plan.NameClaimed,
			warning: problem.ReasonClaimed,
		},
		"unlisted Certificates": {arrange: unlisted, reason: plan.ContentDiffers},
		"and it names one": {
			arrange: both(unlisted, annotate(mirrorRef, "cert-manager.io/certificate-name", "db")),
			reason:  plan.NameMayBeClaimed,
		},
		"bad own keys": {arrange: annotate(mirrorRef, annotation.OwnKeys, "*"), reason: plan.InvalidOwnKeys},

		"a temporary certificate over a good one": {
			arrange: both(temporary, change(mirrorRef, certificate(false, time.Minute))),
			reason:  plan.TemporaryCertificate, retryIn: time.Minute, warning: problem.ReasonTemporary,
		},
		"over an expired one": {
			arrange: both(temporary, change(mirrorRef, certificate(false, 0))),
			reason:  plan.ContentDiffers,
			warning: problem.ReasonTemporary,
		},

		"would be a token": {
			arrange: typed(sourceRef, corev1.SecretTypeBootstrapToken),
			reason:  plan.Protected,
			warning: problem.ReasonProtected,
		},
		"is a token": {
			arrange: typed(mirrorRef, corev1.SecretTypeServiceAccountToken),
			reason:  plan.Protected,
			warning: problem.ReasonProtected,
		},
		"large own keys": {arrange: largeOwnKey, reason: plan.TooLarge, warning: problem.ReasonTooLarge},
		"a stub needs a key": {
			arrange: both(direct, typed(mirrorRef, corev1.SecretTypeBasicAuth)),
			reason:  plan.TypeNeedsKey,
			warning: problem.ReasonTypeMismatch,
		},
		"an immutable stub": {
			arrange: both(direct, change(mirrorRef, func(o *plan.Object) { o.Body.Immutable = true })),
			reason:  plan.Immutable, warning: problem.ReasonImmutable,
		},
		"a replacement behind a finalizer": {
			arrange: both(typed(mirrorRef, "other"), deletedAgo(time.Minute)),
			reason:  plan.FinalizerBlocks,
			warning: problem.ReasonFinalizerBlocks,
		},

		"a webhook made it so": {
			arrange: altered("old"),
			reason:  plan.AlteredByAdmission,
			warning: problem.ReasonAlteredByAdmission,
		},
		"someone else has since": {arrange: altered("the webhook's"), reason: plan.ContentDiffers},
		"contested": {
			arrange: func(c *Cluster) { c.Memory.NextRepair = Now.Add(time.Second) },
			reason:  plan.Contested, retryIn: time.Second, warning: problem.ReasonContested,
		},
	})
}

func TestGatesOnACreate(t *testing.T) {
	missing := func() *Cluster { return NewCluster(Secret("vault/db", "new", Pushed)) }
	checkGates(t, missing, plan.Change{Action: plan.Create, Reason: plan.MirrorMissing}, map[string]gateRow{
		"nothing holds it": {arrange: func(*Cluster) {}, reason: plan.MirrorMissing},
		"a claim": {
			arrange: func(c *Cluster) { c.AddCertificate("app/db") },
			reason:  plan.NameClaimed,
			warning: problem.ReasonClaimed,
		},
		"an unreadable Namespace": {
			arrange: func(c *Cluster) { c.NamespacesByName["app"].Unreadable = true },
			reason:  plan.NamespaceUnreadable, warning: problem.ReasonNamespaceUnreadable,
		},
	})
}

func TestRootCAIsNeitherWrittenNorDeleted(t *testing.T) {
	source := ConfigMap("vault/kube-root-ca.crt", Pushed)
	mirror := ConfigMap("app/kube-root-ca.crt", Automatic, Notes{annotation.Reflects: source.Ref.Path()})
	assert.Equal(t, plan.Protected, plan.Decide(NewCluster(source).World(), mirror.Ref).Reason)
	assert.Equal(t, plan.MaintainedByOthers, plan.Decide(NewCluster(mirror).World(), mirror.Ref).Reason)
}

// contexts knows of the context west, and has not reached it yet.
type contexts struct{}

func (contexts) Unidentified(name string) bool { return name == "west" }

func (contexts) Problem(name string) problem.Problem {
	if name == "wset" {
		return problem.NoSuchContext(name)
	}
	return problem.Problem{}
}

func TestMirrorInAClusterThatMayStillBeListedStays(t *testing.T) {
	mirror := With(Secret("app/db", "old"), func(o *plan.Object) {
		o.Ref.Cluster = "east"
		o.Annotations[string(annotation.ReflectedFrom)] = "secret/vault/db@hub"
		o.Annotations[string(annotation.AutoReflects)] = "True"
	})
	for list, want := range map[string]plan.Reason{
		"east": plan.ContentDiffers, "north": plan.NoLongerWanted,
		"west": plan.ClusterUnidentified, "wset": plan.ClusterUnidentified, ",": plan.InvalidRule,
	} {
		w := NewCluster(Secret("vault/db", "new", Pushed, Notes{annotation.Clusters: list})).World()
		w.Target = NewCluster(mirror)
		w.TargetName = "east"
		w.Contexts = contexts{}
		assert.Equal(t, want, plan.Decide(w, mirror.Ref).Reason, list)
	}
}

func TestCommandsAreNotHeldByTheGatesOfTheMoment(t *testing.T) {
	c := NewCluster(Secret("app/db", "old", Automatic))
	c.Stale = object.KindSecret
	c.Memory.NextRepair = Now.Add(time.Hour)
	assert.Equal(t, plan.Delete, c.Decide("app/db").Action)
}
