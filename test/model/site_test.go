package model

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

var namespaces = []string{"n-0", "n-1", "n-2", "n-3", "n-4"}

// site is one cluster, and all that has happened in it.
type site struct {
	*Rig
	// name is empty for the hub.
	name    string
	past    *history
	log     *auditLog
	markers int
}

func newSite(t *testing.T, binary, name string) *site {
	policy, err := filepath.Abs("testdata/audit-policy.yaml")
	require.NoError(t, err)
	s := &site{name: name, log: &auditLog{path: filepath.Join(t.TempDir(), "audit.log")}}
	s.Rig = Dedicated(t, binary, "--audit-policy-file="+policy, "--audit-log-path="+s.log.path,
		"--audit-log-maxsize=100000")
	// A refused write waits up to a minute.
	s.Patience = 2 * time.Minute
	s.Role = RemoteRole()
	if name == "" {
		s.Role = LeastRole().WithAccounts()
	}
	s.past = record(t.Context(), s.Rig)
	for _, namespace := range namespaces {
		s.createNamespace(namespace)
	}
	return s
}

// createNamespace also stands in for the controller that makes the default ServiceAccount.
func (s *site) createNamespace(name string) {
	s.Namespace(name)
	s.Eventually(func() error {
		// Admission may still take the namespace for its terminating namesake.
		_, err := s.Client.CoreV1().ServiceAccounts(name).Create(s.Ctx(),
			&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{})
		return err
	})
}

// removeNamespace stands in for the namespace controller.
func (s *site) removeNamespace(name string) {
	s.Terminate(name)
	for s.deleteIf(func(o *Object) bool {
		return o.Namespace == name
	}) > 0 { //nolint:revive // The condition does the work.
	}
	s.Must(s.Client.CoreV1().ServiceAccounts(name).DeleteCollection(s.Ctx(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	s.RemoveNamespace(name)
}

func (s *site) hasNamespace(name string) bool {
	_, err := s.Client.CoreV1().Namespaces().Get(s.Ctx(), name, metav1.GetOptions{})
	return !apierrors.IsNotFound(err)
}

func (s *site) deleteAll() int {
	return s.deleteIf(func(o *Object) bool { return !isScenery(o.Key()) })
}

// deleteIf makes one pass over the Secrets and ConfigMaps, and says how many it has tried to delete.
func (s *site) deleteIf(picked func(*Object) bool) (found int) {
	for _, kind := range Kinds {
		for _, o := range s.As(kind).List() {
			if picked(o) {
				s.As(kind).DeleteVersion(o)
				found++
			}
		}
	}
	return found
}

// isScenery picks the markers, and the API server's own objects.
func isScenery(key string) bool { return strings.HasPrefix(key, "kube-system/") }

// mark changes an object of each resource in a way that concerns no mirror, and returns their new resourceVersions.
func (s *site) mark() map[string]string {
	s.markers++
	versions := map[string]string{}
	for _, resource := range resources {
		kind := kindOf[resource]
		namespace := "kube-system"
		name := "marker"
		if resource == "namespaces" {
			namespace = ""
			name = "kube-system"
		}
		body := fmt.Sprintf(`{apiVersion: v1, kind: %s, metadata: {name: %s, annotations: {example.com/marker: "%d"}}}`, kind,
			name, s.markers)
		marked, err := s.Client.CoreV1().RESTClient().Patch("application/apply-patch+yaml").NamespaceIfScoped(namespace,
			namespace != "").
			Resource(resource).Name(name).Param("fieldManager", "model").Body([]byte(body)).Do(s.Ctx()).Get()
		s.Must(err)
		versions[resource] = fromAPI(marked).ResourceVersion
	}
	return versions
}

// revision is etcd's present one. The API server keeps no cache of Events.
func (s *site) revision() int {
	list, err := s.Client.CoreV1().Events("none").List(s.Ctx(), metav1.ListOptions{})
	s.Must(err)
	return revisionOf(list.ResourceVersion)
}

// clock holds both clusters' revisions between actions, as those of two etcds cannot be compared.
type clock []tick

type tick struct{ hub, east int }

func (r *run) tick() { r.clock = append(r.clock, tick{r.hub.revision(), r.east.revision()}) }

// inHub returns a span of the hub's revisions that holds the given span of the other cluster's.
func (c clock) inHub(east span) span {
	hub := span{0, endOfTime}
	for _, t := range c {
		if t.east >= east.to {
			hub.to = t.hub
			break
		}
		if t.east < east.from {
			hub.from = t.hub
		}
	}
	return hub
}
