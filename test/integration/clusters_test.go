package integration

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// fleet is a hub and two other clusters, in which the hub has exactly the rights that the guide gives.
type fleet struct {
	*Rig
	east, west *Rig
	links      map[string]*Link
	path       string
	flags      []string
}

func newFleet(t *testing.T) fleet {
	t.Helper()
	f := fleet{
		Rig:   lease(t),
		east:  pool.Lease(t, binary),
		west:  pool.Lease(t, binary),
		links: map[string]*Link{},
		path:  filepath.Join(t.TempDir(), "clusters"),
	}
	var role rbacv1.ClusterRole
	require.NoError(t, yaml.Unmarshal([]byte(Example(t, "clusters.md", "Rights in another cluster", "yaml")), &role))
	for name, r := range map[string]*Rig{"east": f.east, "west": f.west} {
		r.Namespaces("vault", "app")
		remote := r.As(Secret)
		remote.Role = role.Rules
		f.links[name] = remote.Link()
	}
	f.WriteClusters(f.path, f.links)
	f.flags = HubFlags("hub", f.path)
	return f
}

func (f fleet) run(l *Link, args ...string) Result { return l.Run(slices.Concat(args, f.flags)...) }

func TestLifeOfMirrorsInOtherClusters(t *testing.T) {
	f := newFleet(t)
	c := f.Start(f.flags...)
	l := reader(f.Rig)
	f.east.Namespace("web", Label("env", "prod"))
	f.Namespace("web")
	f.west.Create("vault/db", Value("theirs"))

	t.Log("create")
	source := []Edit{
		Value("one"),
		PushedTo("app,vault"),
		Annotate("reflection-allowed-namespaces-selector", "env=prod"),
		InClusters("east, west"),
	}
	assert.Contains(t, f.run(l, "plan", "-f", file(t, Manifest(Secret, "vault/db", source...))).Stdout,
		"+ app, east:app, east:vault, east:web, west:app gain value")
	f.Create("vault/db", source...)
	f.As(ConfigMap).Create("vault/settings", Value("one"), PushedTo("app"), InClusters("west"))
	f.Create("vault/ca", Value("one"), AllowedIn("app"), public("value"), autoConfigMap("ca"), InClusters("east"))
	mirror := f.east.Await("vault/db", "one")
	assert.Equal(t, "secret/vault/db@hub", mirror.Annotation("reflected-from"))
	assert.NotContains(t, mirror.Annotations, Prefix+"reflects")
	f.west.As(ConfigMap).Await("app/settings", "one")
	f.east.As(ConfigMap).Await("app/ca", "one")
	f.AwaitWarning("vault/db", "NameTaken: in west:vault:")
	f.west.Delete("vault/db")
	c.AwaitMetric(3, "reflector_remote_mirrors", "cluster=east", "kind=secret", "state=synced")
	c.AwaitMetric(1, "reflector_mirrors", "kind=secret")
	c.AwaitMetric(2, "reflector_cluster_healthy")

	t.Log("rotate, repair, and a new namespace")
	f.Change("vault/db", Value("two"))
	assert.Contains(t, f.run(l, "wait", "secret/db", "-n", "vault").Stdout, "6 of 6 mirrors")
	assert.Equal(t, "two", f.west.Get("app/db").Value())
	f.east.Change("app/db", Value("edited"))
	f.west.Delete("app/db")
	f.west.Namespace("late", Label("env", "prod"))
	f.east.Await("app/db", "two")
	f.west.Await("app/db", "two")
	f.west.Await("late/db", "two")
	assert.Contains(t, f.run(l, "status").Stdout, "7/7")
	assert.Regexp(t, `secret +west:late +db +vault/db +automatic +1 +in sync`, f.run(l, "mirrors").Stdout)
	assert.Contains(t, f.run(l, "explain", "secret/db", "-n", "vault", "--to=web").Stdout, "east:web: in sync")
	assert.Contains(t, l.Run("status").Stderr, "did not look at other clusters (east, west)")

	t.Log("a tenant there cannot pull")
	f.Create("vault/private", Value(planted), Allowed)
	f.east.Create("app/private", Annotate("reflected-from", "secret/vault/private@hub"), Annotate("auto-reflects", "True"),
		Note(lastApplied, `"`+Prefix+`reflects"`))
	f.east.AwaitGone("app/private")

	t.Log("a rotated token")
	f.links["east"].RotateToken()
	f.WriteClusters(f.path, f.links)
	f.Change("vault/db", Value("three"))
	f.east.Await("app/db", "three")

	t.Log("a slip in a name deletes nothing")
	f.Change("vault/db", InClusters("east, wets"))
	f.AwaitWarning("vault/db", "ClusterUnavailable", `no context "wets"`)
	c.AwaitMetric(3, "reflector_remote_mirrors", "cluster=west", "state=blocked")

	t.Log("narrowing and deletion")
	f.east.Relabel("web", "env-")
	f.east.AwaitGone("web/db")
	f.Change("vault/db", InClusters("east"))
	f.Until("west has no mirror", func() bool { return len(f.west.Named("db")) == 0 })
	f.Delete("vault/db")
	f.Until("east has no mirror", func() bool { return len(f.east.Named("db")) == 0 })
	f.AwaitWarning("vault/db", "MirrorsDeleted", "east:app")
	for _, link := range f.links {
		assert.Empty(t, link.Proxy.Requests(faultproxy.Status(http.StatusForbidden)))
	}
}

func TestOtherControllersLeaveAHubsMirrorsAlone(t *testing.T) {
	f := newFleet(t)
	f.Create("vault/db", Value("one"), PushedTo("app"), InClusters("east"))
	require.Zero(t, f.run(f.Link(), "--once").Status)
	mirror := f.east.Await("app/db", "one")

	// west is a second hub. east runs a Reflector of its own.
	second := filepath.Join(t.TempDir(), "clusters")
	f.WriteClusters(second, map[string]*Link{"edge": f.links["east"]})
	f.west.Create("vault/db", Value("second"), PushedTo("app"), InClusters("edge"))
	f.east.Create("vault/local", Value("local"), PushedTo("app"))
	own := f.east.Start()
	f.west.Start(HubFlags("second", second)...)
	f.west.AwaitWarning("vault/db", "NameTaken: in edge:app")
	local := f.east.Await("app/local", "local")
	own.Settle()
	assert.Empty(t, own.Lines("level=WARN"))

	require.Zero(t, f.run(f.Link(), "--once").Status)
	f.east.Untouched(mirror)
	f.east.Untouched(local)
}

func TestDarkClusterIsUnknown(t *testing.T) {
	f := newFleet(t)
	c := f.Start(slices.Concat(f.flags, shortTimers, []string{"--leader-elect"})...)
	for _, name := range []string{"db", "doomed"} {
		f.Create("vault/"+name, Value("one"), PushedTo("app"), InClusters("east,west"))
		f.east.Await("app/"+name, "one")
	}
	doomed := f.east.Get("app/doomed")

	// Its watches alone, so that a deletion could get through.
	blind := f.links["east"].Proxy.Inject(faultproxy.Verb("watch", "list"), faultproxy.Hang)
	c.AwaitMetric(0, "reflector_cluster_healthy", "cluster=east")
	f.Delete("vault/doomed")
	f.west.AwaitGone("app/doomed")
	c.SettleIn("vault")
	dark := f.links["east"].Proxy.Inject(faultproxy.Everything, faultproxy.Hang)
	f.Change("vault/db", Value("two"))
	f.west.Await("app/db", "two")
	f.Await("app/db", "two")
	f.east.Untouched(doomed)
	c.AwaitReady()
	assert.Empty(t, c.Lines("offering the Lease"))
	waited := reader(f.Rig).Run("wait", "secret/db", "-n", "vault", "--timeout=0s", f.flags[0])
	assert.Equal(t, 1, waited.Status)
	assert.Contains(t, waited.Stdout, "secret east:*/db: unknown")

	blind()
	dark()
	f.east.Await("app/db", "two")
	f.east.AwaitGone("app/doomed")
	c.AwaitMetric(1, "reflector_cluster_healthy", "cluster=east")

	t.Log("a context that is taken out freezes its mirrors, and a broken file stops only the deletions")
	frozen := f.east.Get("app/db")
	f.WriteClusters(f.path, map[string]*Link{"west": f.links["west"]})
	f.AwaitWarning("vault/db", "ClusterUnavailable", `no context "east"`)
	assert.Len(t, c.Metrics()["reflector_cluster_healthy"].GetMetric(), 2, "a source still names east")
	f.Until("its connections are closed", func() bool {
		return f.links["east"].Proxy.Watching(faultproxy.Everything) == 0
	})
	require.NoError(t, os.WriteFile(f.path, []byte("users: [{user: {token: *"+planted+"}}]"), 0o600))
	c.AwaitLine("keeping the clusters as they were")
	f.Change("vault/db", Value("three"))
	kept := f.west.Await("app/db", "three")
	f.Delete("vault/db")
	f.AwaitGone("app/db")
	c.SettleIn("vault")
	f.west.Untouched(kept)
	f.east.Untouched(frozen)
	assertNoLeak(t, "the log", c.Log())
}

func TestGraceAndHoldsApplyInOtherClusters(t *testing.T) {
	f := newFleet(t)
	f.flags = append(f.flags, "--delete-grace=1h", "--mass-delete-grace=2h", "--mass-delete-threshold=2",
		"--target-namespaces=!default")
	c := f.Start(f.flags...)
	f.Create("vault/only-there", Value("one"), PushedTo("vault"), InClusters("west"))
	f.Create("vault/db", Value("one"), PushedTo("app,vault,default"), InClusters("east"))
	mirror := f.west.Await("vault/only-there", "one")
	c.AwaitMetric(2, "reflector_remote_mirrors", "cluster=east", "state=synced")

	f.Delete("vault/only-there")
	f.Change("vault/db", Unannotate("reflection-clusters"))
	c.AwaitMetric(3, "reflector_held_deletions")
	f.AwaitWarning("vault/db", "DeletionHeld: the deletion of 2 mirrors in the cluster east")
	assert.Contains(t, f.run(reader(f.Rig), "explain", "secret/db", "-n", "vault").Stdout,
		"| kubectl --context='east' delete")
	assert.Equal(t, mirror.UID, f.west.Get(mirror.Key()).UID)
	assert.Len(t, f.east.Named("db"), 2)
}

func TestContextThatCouldDoHarmIsRefused(t *testing.T) {
	f := newFleet(t)
	hub := f.Link()
	stolen := f.west.Link()
	token, err := os.ReadFile(hub.TokenFile)
	require.NoError(t, err)
	stolen.WriteToken(string(token))
	f.WriteClusters(f.path, map[string]*Link{
		"loop":   f.Link(),
		"stolen": stolen,
		"east":   f.links["east"],
		"twin":   f.links["east"],
	})
	c := hub.Start(f.flags...)
	f.Create("vault/db", Value("one"), PushedTo("app,ops"), Annotate("reflection-auto-namespaces", "app"),
		InClusters("loop,stolen,east,twin"))
	f.AwaitWarning("vault/db", `"loop" is refused: it leads back to the hub`)
	f.AwaitWarning("vault/db", `"stolen" is refused: it has the hub's own credentials`)
	f.AwaitWarning("vault/db", "is refused: it leads to the same cluster as")
	f.east.Await("app/db", "one")
	c.AwaitMetric(1, "reflector_cluster_healthy")
	assert.Zero(t, stolen.Proxy.Count(faultproxy.Everything))

	f.WriteClusters(f.path, map[string]*Link{"": f.links["east"]})
	c.AwaitLine("a context has no name")

	for _, missing := range f.flags[1:] {
		result := hub.Run(slices.DeleteFunc(slices.Clone(f.flags), func(flag string) bool { return flag == missing })...)
		assert.Equal(t, 2, result.Status)
		assert.Contains(t, result.Stderr, "needs "+strings.Split(missing, "=")[0])
	}
}

func TestNewContextDeletesNothingUntilTheOldOneIsIdentified(t *testing.T) {
	f := newFleet(t)
	f.Create("vault/db", Value("one"), PushedTo("app"), InClusters("east"))
	require.Zero(t, f.run(f.Link(), "--once").Status)
	mirror := f.east.Await("app/db", "one")
	f.WriteClusters(f.path, map[string]*Link{"east": f.links["east"], "east-new": f.east.Link()})
	for status, warning := range map[int]string{
		http.StatusUnauthorized: `"east" is turned away`,
		http.StatusBadGateway:   `"east" has not been reached`,
	} {
		end := f.links["east"].Proxy.Inject(faultproxy.Everything, faultproxy.Answer(status, 0))
		c := f.Start(f.flags...)
		f.AwaitWarning("vault/db", warning)
		c.AwaitMetric(1, "reflector_remote_mirrors", "cluster=east-new", "state=blocked")
		f.east.Untouched(mirror)
		c.Stop()
		end()
	}
}

func TestTroubleInAnotherClusterIsToldOnTheSource(t *testing.T) {
	f := newFleet(t)
	f.Start(f.flags...)
	f.Create("vault/db", Value("one"), PushedTo("app,vault"), InClusters("east"))
	f.east.Await("app/db", "one")
	f.east.Await("vault/db", "one")

	f.east.Change("app/db", Annotate("reflection-own-keys", "*"))
	f.AwaitWarning("vault/db", "InvalidAnnotation: in east:app:", "reflection-own-keys")
	f.east.Reannotate("vault", "reflection-auto-disabled=yes")
	f.AwaitWarning("vault/db", "InvalidAnnotation: in east:vault:", "reflection-auto-disabled")

	f.links["east"].Proxy.Inject(faultproxy.Verb("delete"), faultproxy.Answer(http.StatusForbidden, 0))
	f.Delete("vault/db")
	f.AwaitWarning("vault/db", "WriteFailed: in east:vault:")
	f.AwaitWarning("vault/db", "MirrorInUse: in east:app (own keys that cannot be told)")
}

func TestWaitListsAnotherClusterThatItMayNotWatch(t *testing.T) {
	f := newFleet(t)
	f.Create("vault/db", Value("one"), PushedTo("vault"), InClusters("east"))
	require.Zero(t, f.run(f.Link(), "--once").Status)
	f.Change("vault/db", Value("two"))
	east := f.links["east"].Proxy
	east.Inject(faultproxy.Verb("watch"), faultproxy.Answer(http.StatusForbidden, 0))

	waited := make(chan Result)
	go func() { waited <- f.run(reader(f.Rig), "wait", "secret/db", "-n", "vault") }()
	f.Until("it has tried to watch", func() bool {
		return east.Count(faultproxy.Watches("secrets").And(faultproxy.Status(http.StatusForbidden))) > 0
	})
	f.east.Change("vault/db", Value("two"))
	assert.Zero(t, (<-waited).Status)
}

func TestHoldKeepsItsDeadlineWhenATokenIsRotated(t *testing.T) {
	f := newFleet(t)
	c := f.Start(append(f.flags, "--mass-delete-grace=1h", "--mass-delete-threshold=2")...)
	f.Create("vault/db", Value("one"), PushedTo("app,vault"), InClusters("east"))
	c.AwaitMetric(2, "reflector_remote_mirrors", "state=synced")
	f.Change("vault/db", Unannotate("reflection-clusters"))
	deadline := awaitDeadline(f.east, "app/db")

	f.links["east"].RotateToken()
	f.WriteClusters(f.path, f.links)
	f.Until("the cluster is reached again", func() bool {
		return len(c.Lines("reached the cluster", "cluster=east")) == 2
	})
	f.Create("vault/later", Value("one"), PushedTo("app"), InClusters("east"))
	f.east.Await("app/later", "one")
	c.AwaitMetric(2, "reflector_held_deletions")
	c.SettleIn("vault")
	assert.Equal(t, deadline, awaitDeadline(f.east, "app/db"))
}

func TestBrokenContextShowsNoPasswordAndIsTriedAgain(t *testing.T) {
	f := newFleet(t)
	config, err := clientcmd.LoadFromFile(f.path)
	require.NoError(t, err)
	east := config.Clusters["east"]
	ca := filepath.Join(t.TempDir(), "ca.crt")
	east.CertificateAuthority = ca
	east.CertificateAuthorityData = nil
	config.Clusters["west"].ProxyURL = "socks://user:" + planted + "@127.0.0.1:1"
	require.NoError(t, clientcmd.WriteToFile(*config, f.path))

	c := f.Start(f.flags...)
	f.Create("vault/db", Value("one"), PushedTo("app"), InClusters("east,west"))
	assertNoLeak(t, "the Event", f.AwaitWarning("vault/db", `"west" is refused`, "proxy-url"))
	assertNoLeak(t, "the log", c.Log())
	f.AwaitWarning("vault/db", `"east" is refused`)
	require.NoError(t, os.WriteFile(ca, f.links["east"].Proxy.CA, 0o600))
	f.east.Await("app/db", "one")
}

func TestExpiryCountsMirrorsInOtherClusters(t *testing.T) {
	const metric = "reflector_certificate_expiration_timestamp_seconds"
	f := newFleet(t)
	c := f.Start(append(f.flags, "--delete-grace=1h")...)
	soon := time.Now().Add(time.Hour).Truncate(time.Second)
	later := soon.Add(90 * 24 * time.Hour)
	f.Create("vault/tls", TLS(f.KeyPair("example.com", soon)), PushedTo("vault"), InClusters("east"))
	c.AwaitMetric(1, "reflector_remote_mirrors", "state=synced")

	end := f.links["east"].Proxy.Inject(faultproxy.Writes, faultproxy.Answer(http.StatusForbidden, 0))
	f.Change("vault/tls", TLS(f.KeyPair("example.com", later)))
	c.AwaitMetric(1, "reflector_remote_mirrors", "state=failed")
	assert.InDelta(t, soon.Unix(), c.Metrics().Sum(metric, "name=tls"), 0)
	end()
	c.AwaitMetric(float64(later.Unix()), metric, "name=tls")

	f.Delete("vault/tls")
	c.AwaitMetric(1, "reflector_held_deletions")
	c.AwaitMetric(float64(later.Unix()), metric, "name=tls")
}
