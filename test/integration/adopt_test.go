package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func replicator(name, value string) Edit { return Note("replicator.v1.mittwald.de/"+name, value) }

func kubed(name, value string) Edit { return Note("kubed.appscode.com/"+name, value) }

// replicated makes what kubernetes-replicator would of the source.
func replicated(source *Object) Edit {
	return func(o *Object) {
		for _, edit := range []Edit{
			Value(source.Value()),
			replicator("replicated-at", "2025-01-01T00:00:00Z"),
			replicator("replicated-from-version", source.ResourceVersion),
			replicator("replicated-keys", "value"),
		} {
			edit(o)
		}
	}
}

// synced makes what kubed would of the source.
func synced(source *Object) Edit {
	return func(o *Object) {
		Value(source.Value())(o)
		for key, value := range source.Annotations {
			if !strings.HasPrefix(key, "kubed.") {
				Note(key, value)(o)
			}
		}
		kubed("origin", fmt.Sprintf(`{"namespace":%q,"name":%q,"uid":%q}`, source.Namespace, source.Name, source.UID))(o)
		for name, value := range map[string]string{"name": source.Name, "namespace": source.Namespace, "cluster": "unicorn"} {
			Label("kubed.appscode.com/origin."+name, value)(o)
		}
	}
}

// adopter has the rights of someone who may convert a cluster.
func adopter(r *Rig) *Link {
	other := r.As(r.Kind)
	other.Role = append(ReadOnlyRole(), rbacv1.PolicyRule{
		APIGroups: []string{"*"},
		Resources: []string{"*"},
		Verbs:     []string{"list", "patch"},
	})
	return other.Link()
}

type adoption struct {
	Changes   []struct{ Namespace, Name, Role string }
	LeftAlone []struct{ Namespace, Name, Why string }
}

// outcomes has the role, or the reason to leave it, of each object that adopt names.
func outcomes(t *testing.T, l *Link) map[string]string {
	t.Helper()
	result := l.Run("adopt", "-o=json")
	found := map[string]string{}
	var a adoption
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &a), result.Stderr)
	assert.Equal(t, min(1, len(a.Changes)), result.Status)
	for _, c := range a.Changes {
		found[c.Namespace+"/"+c.Name] += c.Role
	}
	for _, left := range a.LeftAlone {
		found[left.Namespace+"/"+left.Name] += "left: " + left.Why
	}
	return found
}

func TestAdoptedSourceReachesWhatItDid(t *testing.T) {
	pull := replicator("replication-allowed", "T")
	rows := []struct {
		old            []Edit
		pushed, pulled string
	}{
		{[]Edit{replicator("replicate-to", "app, team-.*")}, "app team-1", ""},
		{[]Edit{replicator("replicate-to", "*")}, "all", ""},
		{[]Edit{replicator("replicate-to", "team-*")}, "", ""},
		{[]Edit{replicator("replicate-to", "a|s")}, "app ops", ""},
		{[]Edit{replicator("replicate-to", "")}, "", ""},
		{[]Edit{replicator("replicate-to-matching", "")}, "all", ""},
		{[]Edit{replicator("replicate-to-matching", "env=prod\n"), replicator("replicate-to", "app")}, "app team-1", ""},
		{[]Edit{replicator("replicate-to-matching", "env in")}, "", ""},
		{[]Edit{pull}, "", ""},
		{[]Edit{pull, replicator("replication-allowed-namespaces", "")}, "", ""},
		{[]Edit{pull, replicator("replication-allowed-namespaces", "ops")}, "", "ops"},
		{
			[]Edit{pull, replicator("replication-allowed-namespaces", "*"), replicator("replicate-to", "app")},
			"app",
			"app ops team-1",
		},
		{[]Edit{replicator("replication-allowed", "true "), replicator("replication-allowed-namespaces", "*")}, "", ""},
		{[]Edit{replicator("replicate-from", "vault/none"), replicator("replicate-to", "app")}, "", ""},
		{[]Edit{kubed("sync", "")}, "all", ""},
		{[]Edit{kubed("sync", "true")}, "all", ""},
		{[]Edit{kubed("sync", "env=prod")}, "team-1", ""},
		{[]Edit{kubed("sync", "false")}, "", ""},
		{[]Edit{kubed("sync", "True")}, "", ""},
		{[]Edit{kubed("sync", "app,ops")}, "", ""},
		{[]Edit{kubed("sync", "*")}, "", ""},
		{[]Edit{kubed("sync-contexts", "edge")}, "", ""},
	}
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Namespace("team-1", Label("env", "prod"))
		tenants := []string{"app", "ops", "team-1"}
		for i, row := range rows {
			r.Create(fmt.Sprint("vault/row-", i), append(row.old, Value("one"))...)
			for _, tenant := range tenants {
				r.Create(fmt.Sprint(tenant, "/stub-", i), replicator("replicate-from", fmt.Sprint("vault/row-", i)))
			}
		}
		require.Zero(t, adopter(r).Run("adopt", "--apply").Status)
		require.Zero(t, r.Link().Run("--once").Status)
		for i, row := range rows {
			pushed := strings.Fields(strings.Replace(row.pushed, "all",
				"app ops team-1 default kube-system kube-public kube-node-lease", 1))
			r.AwaitCopies(fmt.Sprint("row-", i), "one", pushed...)
			// A namespace that gets a copy may also pull.
			r.AwaitCopies(fmt.Sprint("stub-", i), "one", slices.DeleteFunc(slices.Clone(tenants), func(tenant string) bool {
				return !slices.Contains(pushed, tenant) && !strings.Contains(row.pulled, tenant)
			})...)
		}
	})
}

// leftBehind makes what the two tools leave in a cluster, and returns what should become of each object.
func leftBehind(r *Rig) map[string]string {
	r.Namespaces("merged", "edited", "stale", "narrowed", "taken", "remote", "relay")
	db := r.Create("vault/db", Value("one"), Label("team", "a"),
		replicator("replicate-to", "app,ops,merged,edited,stale,taken,relay"), replicator("keep-owner-references", "true"))
	otherVersion := replicator("replicated-from-version", "1")
	r.Create("app/db", replicated(db), Label("team", "a"))
	r.Create("ops/db", replicated(db), otherVersion)
	r.Create("relay/db", replicated(db), replicator("replication-allowed", "true"),
		replicator("replication-allowed-namespaces", "remote"))
	r.Create("remote/db", replicator("replicate-from", "relay/db"))
	r.Create("merged/db", replicated(db), func(o *Object) { o.Data["theirs"] = "kept" })
	r.Create("edited/db", replicated(db), Value("edited"))
	r.Create("stale/db", replicated(db), otherVersion, Value("old"))
	r.Create("narrowed/db", replicated(db))
	r.Create("taken/db", Value("theirs"))

	shared := r.Create("vault/shared", Value("one"), replicator("replication-allowed", "true"),
		replicator("replication-allowed-namespaces", "app"), replicator("strip-labels", "false"))
	r.Create("app/pulled", replicated(shared), replicator("replicate-from", "vault/shared"), func(o *Object) {
		o.Data["theirs"] = "kept"
	},
		replicator("replication-allowed", "1"), replicator("replication-allowed-namespaces", "ops"))
	r.Create("ops/further", replicator("replicate-from", "app/pulled"))
	r.Create("ops/refused", replicated(shared), replicator("replicate-from", "vault/shared"))
	r.Create("ops/bare", replicator("replicate-from", "shared"))

	site := r.Create("vault/site", Value("one"), kubed("sync", "kubernetes.io/metadata.name in (app,ops,remote,relay)"),
		Note(lastApplied, "{}"), Note("note", "a"))
	r.Change("vault/site", synced(site))
	r.Create("app/site", synced(site), Allowed)
	r.Create("app/duplicate", synced(site))
	r.Create("narrowed/site", synced(site))
	r.Create("relay/site", synced(site), kubed("sync", ""))
	site.UID = "elsewhere"
	r.Create("remote/site", synced(site))
	return map[string]string{
		"vault/db":      "source",
		"app/db":        "automatic mirror",
		"ops/db":        "automatic mirror",
		"edited/db":     "automatic mirror",
		"merged/db":     "direct mirror",
		"relay/db":      "sourcedirect mirror",
		"remote/db":     "stub",
		"stale/db":      "left: neither its version mark nor its data",
		"narrowed/db":   "left: it has kubernetes-replicator's marks, but no source",
		"taken/db":      "left: vault/db wants its name",
		"vault/shared":  "source",
		"app/pulled":    "sourcestub",
		"ops/further":   "stub",
		"ops/refused":   "left: its source vault/shared does not allow",
		"ops/bare":      "left: its replicate-from names no object",
		"vault/site":    "source",
		"app/site":      "automatic mirror",
		"app/duplicate": "left: it has kubed's labels",
		"narrowed/site": "left: it has kubed's labels",
		"relay/site":    "left: it is a copy of kubed's that passes itself on",
		"remote/site":   "left: its origin has another UID",
	}
}

func TestAdoptTakesCopiesOverInPlaceOnEvidenceAndMayBeInterrupted(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		want := leftBehind(r)
		l := adopter(r)
		before := r.List()
		got := outcomes(t, l)
		assert.Len(t, got, len(want))
		for key, outcome := range want {
			assert.True(t, strings.HasPrefix(got[key], outcome), "%s: %s", key, got[key])
		}
		assert.Contains(t, l.Run("adopt").Stdout,
			"    + "+Prefix+`reflection-allowed-namespaces: "app,ops,merged,edited,stale,taken,relay"`)
		assert.Contains(t, l.Run("status").Stdout, "See reflector adopt")
		explains(r, l, "vault/site", "", "annotations of kubed", "reflector adopt")
		assert.Contains(t, lint(t, Manifest(r.Kind, "vault/db", replicator("replicate-to", "*")), "-").Stdout,
			"see reflector adopt")
		assert.Zero(t, l.Proxy.Count(faultproxy.Writes))

		// Each run gets a little further than the last.
		for allowed := int64(1); ; allowed += 3 {
			var writes atomic.Int64
			end := l.Proxy.Inject(faultproxy.Writes.And(func(faultproxy.Request) bool { return writes.Add(1) > allowed }),
				faultproxy.Answer(http.StatusServiceUnavailable, 0))
			result := l.Run("adopt", "--apply")
			end()
			require.NotContains(t, l.Run("plan").Stdout, "\ndelete ")
			if result.Status == 0 {
				break
			}
			require.Contains(t, result.Stderr, "run it again")
		}
		for _, o := range before {
			after := r.Get(o.Key())
			assert.Equal(t, []any{o.UID, o.Data}, []any{after.UID, after.Data}, o.Key())
			if strings.HasPrefix(want[o.Key()], "left") {
				r.Untouched(o)
			} else {
				assert.NotRegexp(t, "mittwald|appscode", fmt.Sprint(after.Annotations, after.Labels), o.Key())
			}
		}
		assert.Contains(t, l.Run("adopt", "--apply").Stdout, "Nothing to convert.")
		assert.Empty(t, r.Get("app/site").Annotation("reflection-allowed"), "a copy does not become a source")

		c := r.Start()
		r.Change("vault/db", Value("two"), Label("team", "b"))
		r.Change("vault/shared", Value("two"))
		r.Change("vault/site", Value("two"), Note("note", "b"))
		assert.Equal(t, "b", r.Await("app/db", "two").Labels["team"])
		assert.Equal(t, "b", r.Await("app/site", "two").Annotations["note"])
		r.Await("remote/db", "two")
		r.AwaitData("merged/db", Data{"value": "two", "theirs": "kept"})
		r.AwaitData("ops/further", Data{"value": "two", "theirs": "kept"})
		r.AwaitWarning("vault/db", "NameTaken: in stale, taken", "to hand it over", Prefix+"reflects=vault/db")
		c.Settle()
		assert.Zero(t, c.Proxy.Count(faultproxy.Verb("delete")))
	})
}

func TestAdoptMindsTheOldController(t *testing.T) {
	r := dedicated(t)
	deployments := r.Client.AppsV1().Deployments("ops")
	selector := map[string]string{"app": "old"}
	old, err := deployments.Create(t.Context(),
		&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "old"}, Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: selector},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{
				Labels: selector,
			}, Spec: corev1.PodSpec{Containers: []corev1.Container{
				{
					Name:  "a",
					Image: "example.com/mittwald/kubernetes-replicator:v2.12.4",
					Args:  []string{"-log-level", "info", "-exclude-namespaces=^kube,ps", "--replicate-configmaps=false"},
				},
				{Name: "b", Image: "example.com/appscode/kubed:v0.13.2", Args: []string{"run", "--config-source-namespace", "ops"}},
			}}},
		}}, metav1.CreateOptions{})
	r.Must(err)
	_, err = r.Client.RbacV1().Roles("vault").Create(t.Context(), &rbacv1.Role{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "role",
			Annotations: map[string]string{"replicator.v1.mittwald.de/replicate-to": "app"},
		},
	}, metav1.CreateOptions{})
	r.Must(err)
	source := r.Create("vault/db", Value("one"), replicator("replicate-to", "*"))
	r.Create("vault/site", Value("one"), kubed("sync", ""))
	r.As(ConfigMap).Create("vault/settings", Value("one"), replicator("replicate-to", "*"))

	l := adopter(r)
	got := outcomes(t, l)
	assert.Contains(t, got["vault/role"], "does not mirror this kind")
	assert.Contains(t, got["vault/site"], "outside kubed's --config-source-namespace")
	assert.Contains(t, got["vault/settings"], "told not to replicate its kind")
	refused := l.Run("adopt", "--apply")
	assert.Equal(t, 2, refused.Status)
	assert.Contains(t, refused.Stderr, "deployment ops/old is running")
	r.Untouched(source)
	assert.Zero(t, l.Run("adopt", "--apply", "--force").Status)

	old.Spec.Replicas = new(int32(0))
	_, err = deployments.Update(t.Context(), old, metav1.UpdateOptions{})
	r.Must(err)
	r.Create("vault/later", Value("one"), replicator("replicate-to", "*"))
	assert.Zero(t, l.Run("adopt", "--apply").Status)
	require.Zero(t, r.Link().Run("--once").Status)
	r.AwaitCopies("later", "one", "app", "default")
}
