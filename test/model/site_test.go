//go:build chart

package model

import (
	"fmt"
	"iter"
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

var (
	namespaces       = []string{"n-0", "n-1", "n-2", "n-3", "n-4"}
	tenantNamespaces = []string{"t-0", "t-1"}
)

const (
	// canaryNamespace is in the hub. No action touches it, or anything in it.
	canaryNamespace = "n-5"
	// sourceNamespaces names none, so the chart's policy checks who may push.
	sourceNamespaces = "!kube-*"
)

// site is one cluster, and all that has happened in it.
type site struct {
	*Rig
	// name is empty for the hub.
	name  string
	feed  *feed
	audit auditLog
	// history has the newest version of each object. unchecked has the versions that no check has seen, in order.
	history   map[ref]*version
	unchecked []*version
	users     map[ref][]*user
	markers   int
}

func newSite(t *testing.T, binary, name string) *site {
	policy, err := filepath.Abs("testdata/audit-policy.yaml")
	require.NoError(t, err)
	s := &site{name: name, history: map[ref]*version{}, users: map[ref][]*user{}}
	s.audit = auditLog{path: filepath.Join(t.TempDir(), "audit.log"), causes: map[effect]request{}}
	s.Rig = Dedicated(t, binary, "--audit-policy-file="+policy, "--audit-log-path="+s.audit.path,
		"--audit-log-maxsize=100000")
	// A refused write waits up to a minute, and a wave longer for one that is stuck.
	s.Patience = 4 * time.Minute
	s.follow(t.Context())
	for _, namespace := range namespaces {
		s.createNamespace(namespace)
	}
	return s
}

// installChart gives the hub the chart's rights and policies, and returns the controller's account.
func (s *site) installChart() Account {
	s.Namespace(canaryNamespace, Label("env", "a"))
	return s.InstallChart("--set=clusters.existingSecret=clusters", "--set-json",
		`configuration.controller={"clusterName": "hub", "attachPullSecrets": true, "sourceNamespaces": ["`+
			sourceNamespaces+`"]}`)
}

// admitHub gives another cluster the chart's rights and fence for a hub, and returns the hub's token.
func (s *site) admitHub() string {
	s.Tool("kubectl", "apply", "--filename", filepath.Join(Chart(), "files", "other-cluster.yaml"))
	return s.Tool("kubectl", "--namespace=reflector", "create", "token", "reflector-hub", "--duration=24h")
}

func (s *site) addTenant() *Rig {
	account := s.AccountFor("tenant", nil)
	for _, namespace := range tenantNamespaces {
		s.Namespace(namespace)
		account.GrantIn(namespace, UpstreamRole().Without("namespaces"))
	}
	return account.Acting()
}

// backups yields the name of the mirror's backup, if it has ever had one.
func (s *site) backups(mirror ref) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for at := range s.history {
			if at.resource == mirror.resource && strings.HasPrefix(at.key, mirror.key+"-backup-") && !yield(at) {
				return
			}
		}
	}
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
	s.endUses(func(at ref) bool { return at.namespace() == name })
	s.Terminate(name)
	s.Until("the namespace is empty", func() bool {
		return s.deleteIf(func(o *Object) bool { return o.Namespace == name }) == 0
	})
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

// isScenery picks the markers, Helm's record, and the API server's own objects.
func isScenery(key string) bool {
	return strings.HasPrefix(key, "kube-system/") || strings.HasPrefix(key, "default/sh.helm.")
}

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
