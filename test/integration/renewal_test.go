package integration

import (
	"crypto/tls"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/retry"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

const temporaryIssuer = "cert-manager.local"

// issuance is a cluster on which cert-manager's real controllers run.
type issuance struct {
	*Rig
	t *testing.T
}

func startCertManager(t *testing.T) issuance {
	t.Helper()
	i := issuance{dedicated(t), t}
	program, err := BuildPackage(filepath.Join(cluster.Root(), "test", "tools", "certmanager"), ".", "certmanager")
	require.NoError(t, err)
	i.InstallCRDs("certificates", "certificaterequests", "issuers", "clusterissuers")
	process, err := cluster.Spawn(exec.CommandContext(i.Ctx(), program, i.Cluster.Kubeconfig),
		filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			t.Log(process.Log())
		}
	})

	selfSigned := cmapi.IssuerConfig{SelfSigned: &cmapi.SelfSignedIssuer{}}
	i.addIssuer("vault", "self", selfSigned)
	i.addIssuer("app", "self", selfSigned)
	root := NewCertificate("vault/root")
	root.Spec.IsCA = true
	root.Spec.IssuerRef.Name = "self"
	i.CreateCertificate(root)
	i.awaitRevision("vault", "root", 1)
	return i
}

func (i issuance) addIssuer(namespace, name string, config cmapi.IssuerConfig) {
	_, err := i.CertManager().Issuers(namespace).Create(i.Ctx(),
		&cmapi.Issuer{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: cmapi.IssuerSpec{IssuerConfig: config}},
		metav1.CreateOptions{})
	i.Must(err)
}

func (i issuance) revision(namespace, name string) int {
	c, err := i.CertManager().Certificates(namespace).Get(i.Ctx(), name, metav1.GetOptions{})
	i.Must(err)
	if c.Status.Revision == nil {
		return 0
	}
	return *c.Status.Revision
}

func (i issuance) awaitRevision(namespace, name string, want int) {
	i.Until("the Certificate is issued", func() bool { return i.revision(namespace, name) == want })
}

// renew does what "cmctl renew" does.
func (i issuance) renew(namespace, name string) {
	certificates := i.CertManager().Certificates(namespace)
	i.Must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		c, err := certificates.Get(i.Ctx(), name, metav1.GetOptions{})
		i.Must(err)
		c.Status.Conditions = append(c.Status.Conditions, cmapi.CertificateCondition{
			Type:               cmapi.CertificateConditionIssuing,
			Status:             cmmeta.ConditionTrue,
			Reason:             "ManuallyTriggered",
			LastTransitionTime: new(metav1.Now()),
		})
		_, err = certificates.UpdateStatus(i.Ctx(), c, metav1.UpdateOptions{})
		return err
	}))
}

// issuerOf fails the test unless the key matches the certificate.
func (i issuance) issuerOf(o *Object) string {
	pair, err := tls.X509KeyPair([]byte(o.Data["tls.crt"]), []byte(o.Data["tls.key"]))
	require.NoError(i.t, err, o.Key())
	return pair.Leaf.Issuer.CommonName
}

func (i issuance) awaitTemporary(key string) {
	i.AwaitThat(key, func(o *Object) bool { return i.issuerOf(o) == temporaryIssuer })
}

// history returns the issuer of each version that a watch saw of each mirror, up to the end marker.
func (i issuance) history(events watch.Interface) map[string][]string {
	issuers := map[string][]string{}
	i.Create("default/site", Value("the end"))
	for event := range events.ResultChan() {
		switch o := FromAPI(event.Object); {
		case o.Namespace == "default":
			return issuers
		case o.Annotation("reflects") != "":
			require.NotEqual(i.t, watch.Deleted, event.Type, o.Key())
			issuers[o.Namespace] = append(issuers[o.Namespace], i.issuerOf(o))
		}
	}
	require.Fail(i.t, "the watch ended early")
	return nil
}

func TestRenewalByTheRealCertManager(t *testing.T) {
	const root = "root.example.com"
	i := startCertManager(t)
	c := i.Start()
	events, err := i.Client.CoreV1().Secrets("").Watch(t.Context(),
		metav1.ListOptions{FieldSelector: "metadata.name=site", ResourceVersion: "0"})
	require.NoError(t, err)
	defer events.Stop()
	// cert-manager waits for an issuer that does not exist, as it would for a slow one.
	issuerAnswers := func() { i.addIssuer("vault", "ca", cmapi.IssuerConfig{CA: &cmapi.CAIssuer{SecretName: "root"}}) }
	follow := func(revision int, namespaces ...string) {
		i.awaitRevision("vault", "site", revision)
		for _, namespace := range namespaces {
			i.AwaitData(namespace+"/site", i.Get("vault/site").Data)
		}
	}

	t.Log("first issue")
	site := NewCertificate("vault/site", PushedTo("app,ops,late"))
	site.Annotations = map[string]string{cmapi.IssueTemporaryCertificateAnnotation: "true"}
	i.CreateCertificate(site)
	i.awaitTemporary("app/site")
	i.awaitTemporary("ops/site")
	issuerAnswers()
	follow(1, "app", "ops")

	t.Log("renewal")
	i.renew("vault", "site")
	follow(2, "app", "ops")

	t.Log("forced renewal, through a restart")
	require.NoError(t, i.CertManager().Issuers("vault").Delete(t.Context(), "ca", metav1.DeleteOptions{}))
	i.Delete("vault/site")
	i.awaitTemporary("vault/site")
	i.AwaitWarning("vault/site", "TemporaryCertificate: in app, ops:", "keeps its real one")
	c.Kill()
	c = c.Start()
	i.Namespace("late")
	i.awaitTemporary("late/site")
	issuerAnswers()
	follow(3, "app", "ops", "late")

	t.Log("a Certificate claims a mirror")
	claim := NewCertificate("app/site")
	claim.Spec.IssuerRef.Name = "self"
	claim.Spec.CommonName = "app.example.com"
	i.CreateCertificate(claim)
	i.awaitRevision("app", "site", 1)
	i.renew("vault", "site")
	follow(4, "ops", "late")
	i.AwaitWarning("vault/site", "ClaimedByCertificate: in app:")
	c.Settle()

	history := i.history(events)
	history["app"] = slices.Compact(history["app"]) // cert-manager also writes metadata alone.
	assert.Equal(t, map[string][]string{
		"ops":  {temporaryIssuer, root, root, root, root},
		"late": {temporaryIssuer, root, root},
		"app":  {temporaryIssuer, root, "app.example.com"},
	}, history)
	assert.Equal(t, 4, i.revision("vault", "site"), "no re-issuance")
	assert.Equal(t, 1, i.revision("app", "site"), "no re-issuance")
}
