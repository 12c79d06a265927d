package clusters

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/kube/kubetest"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
	"github.com/reflector/reflector/internal/watch"
)

// writeFile gives each context a server and a token, written as "server token".
func writeFile(t *testing.T, path string, contexts map[string]string) {
	t.Helper()
	file := clientcmdapi.NewConfig()
	for name, settings := range contexts {
		server, token, _ := strings.Cut(settings, " ")
		file.Clusters[name] = &clientcmdapi.Cluster{Server: "https://" + server + ".test"}
		file.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: token}
		file.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	require.NoError(t, clientcmd.WriteToFile(*file, path))
}

// openSet has no file if contexts is nil. Nothing in these tests sends a request.
func openSet(t *testing.T, contexts map[string]string) *Set {
	t.Helper()
	var path string
	if contexts != nil {
		path = filepath.Join(t.TempDir(), "clusters")
		writeFile(t, path, contexts)
	}
	log := slog.New(slog.DiscardHandler)
	s, err := Open(Config{
		Hub:  kubetest.Cluster(t, http.NotFound),
		Path: path,
		Store: store.Config{
			Scope: config.Scope{Kinds: object.MirroredKinds},
			Watch: watch.Settings{
				Monitor: health.NewMonitor(30*time.Second, log),
				Metrics: watch.NewMetrics(prometheus.NewRegistry()),
				Log:     log,
			},
		},
	})
	require.NoError(t, err)
	return s
}

// accept does what identify does for a context that leads to a cluster of its own.
func (s *Set) accept(name string) *Cluster {
	const id = "1"
	m := s.members[name]
	m.Context = Context{Cluster: m.opened, ID: id}
	s.pins[name] = pin{server: m.settings.server, id: id}
	s.publish()
	return m.opened
}

func TestReloadReplacesOnlyWhatHasChanged(t *testing.T) {
	for name, row := range map[string]struct {
		contexts                map[string]string
		exists, running, pinned bool
	}{
		"nothing":         {map[string]string{"east": "a one"}, true, true, true},
		"another context": {map[string]string{"east": "a one", "west": "b one"}, true, true, true},
		"its token":       {map[string]string{"east": "a two"}, true, false, true},
		"its server":      {map[string]string{"east": "b one"}, true, false, false},
		"it is gone":      {map[string]string{"west": "a one"}, false, false, false},
	} {
		s := openSet(t, map[string]string{"east": "a one"})
		east := s.accept("east")
		writeFile(t, s.config.Path, row.contexts)
		require.NoError(t, s.reload(), name)

		_, exists := s.Contexts()["east"]
		assert.Equal(t, row.exists, exists, name)
		assert.Equal(t, row.running, s.Named("east") == east, name)
		assert.Equal(t, row.pinned, s.pins["east"].id == "1", name)
	}
}

func TestFileThatCannotBeReadChangesNothingAndIsNotQuoted(t *testing.T) {
	s := openSet(t, map[string]string{"east": "a one"})
	east := s.accept("east")
	for text, want := range map[string]string{
		"users: [{name: a, user: {token: [hunter2]}}]":          "give a file such as",
		"clusters: [{name: a, cluster: {server: 'https://a'}}]": "has clusters but no context",
		"": "the file is empty",
		"# The contexts of production\napiVersion: v1": "the file is empty",
		"contexts: [{name: '', context: {}}]":          "a context has no name",
	} {
		require.NoError(t, os.WriteFile(s.config.Path, []byte(text), 0o600))
		err := s.reload()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.Same(t, east, s.Named("east"))
	}
}

func TestFileThatSaysItHasNoContextsLeavesEveryCluster(t *testing.T) {
	for _, text := range []string{"contexts: []", "kind: Config\ncontexts: null", `{"contexts": []}`} {
		s := openSet(t, map[string]string{"east": "a one"})
		s.accept("east")
		require.NoError(t, os.WriteFile(s.config.Path, []byte(text), 0o600))
		require.NoError(t, s.reload(), text)
		assert.Empty(t, s.Contexts(), text)
	}
}

func TestWhichContextMayHaveACluster(t *testing.T) {
	const sameAsWest = `it leads to the same cluster as "west"`
	for name, row := range map[string]struct {
		westServer           string
		eastFound, westFound types.UID
		// accepted is the context that had the cluster first, if any.
		accepted, refusal string
	}{
		"two clusters":                {"b", "1", "2", "", ""},
		"the hub itself":              {"b", "hub", "2", "", "it leads back to the hub"},
		"one cluster, two addresses":  {"b", "1", "1", "", sameAsWest},
		"one address, two names":      {"a", "1", "1", "", ""},
		"the other name had it first": {"a", "1", "1", "west", sameAsWest},
		"this name had it first":      {"b", "1", "1", "east", ""},
	} {
		s := openSet(t, map[string]string{"east": "a one", "west": row.westServer + " one"})
		s.members["east"].found = row.eastFound
		s.members["west"].found = row.westFound
		if row.accepted != "" {
			s.accept(row.accepted)
		}
		err := s.refusal(s.members["east"], "hub")
		if row.refusal == "" {
			require.NoError(t, err, name)
		} else {
			require.EqualError(t, err, row.refusal, name)
		}
	}
}

func TestWhatIsSaidOfAName(t *testing.T) {
	assert.Equal(t, problem.NoClustersFile(), openSet(t, nil).Problem("east"))

	turnedAway := &kube.Error{Class: kube.Unauthorized, What: "401"}
	s := openSet(t, map[string]string{})
	s.setContexts(map[string]Context{
		"dark":    {Failure: kube.ErrNoAnswer},
		"locked":  {Failure: turnedAway},
		"refused": {Refusal: kube.ErrWrongCluster, ID: "1"},
	})
	for name, want := range map[string]struct {
		problem                 problem.Problem
		unidentified, unreached bool
	}{
		"dark":    {problem.Problem{}, true, true},
		"locked":  {problem.ContextTurnedAway("locked", turnedAway), true, true},
		"refused": {problem.ContextRefused("refused", kube.ErrWrongCluster), false, false},
		"drak":    {problem.NoSuchContext("drak"), false, false},
	} {
		assert.Equal(t, want.problem, s.Problem(name), name)
		assert.Equal(t, want.unidentified, s.Unidentified(name), name)
		assert.Equal(t, want.unreached, s.Unreached()[name] != "", name)
	}
}

// sourceListener counts the changes of sources. It expects no other news.
type sourceListener struct {
	store.Listener
	changes int
}

func (l *sourceListener) SourceChanged(object.Ref) { l.changes++ }

func TestClusterHearsOnlyOfTheSourcesThatNameIt(t *testing.T) {
	naming := func(list string) *plan.Object {
		return plantest.Secret("vault/db", "", plantest.Pushed, plantest.Notes{annotation.Clusters: list})
	}
	for name, row := range map[string]struct {
		old, updated *plan.Object
		changes      int
	}{
		"created":         {nil, naming("west,east"), 1},
		"taken off":       {naming("east"), naming("west"), 1},
		"deleted":         {naming("east"), nil, 1},
		"another cluster": {naming("west"), naming("north"), 0},
		"foreign":         {nil, plantest.Foreign("vault/db"), 0},
	} {
		s := openSet(t, map[string]string{"east": "a one"})
		var listener sourceListener
		s.accept("east").Listen(&listener)
		forwarder{s}.ObjectChanged(plantest.Ref("vault/db"), row.old, row.updated)
		assert.Equal(t, row.changes, listener.changes, name)
	}
}
