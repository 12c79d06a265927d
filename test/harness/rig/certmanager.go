package rig

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	cmclient "github.com/cert-manager/cert-manager/pkg/client/clientset/versioned/typed/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/cluster"
)

const crdPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

// CertManager is a client for cert-manager's resources.
func (r *Rig) CertManager() *cmclient.CertmanagerV1Client {
	return cmclient.NewForConfigOrDie(r.Cluster.Config)
}

// InstallCRDs installs cert-manager's own definitions of the resources, and waits until they are served.
func (r *Rig) InstallCRDs(resources ...string) {
	r.T.Helper()
	cmd := exec.CommandContext(context.Background(), "go", "list", "-m", "-f={{.Dir}}",
		"github.com/cert-manager/cert-manager")
	cmd.Dir = cluster.Root()
	module, err := cmd.Output()
	r.Must(err)
	client := r.Client.CoreV1().RESTClient()
	for _, resource := range resources {
		definition, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "deploy", "crds",
			"cert-manager.io_"+resource+".yaml"))
		r.Must(err)
		r.Must(client.Post().AbsPath(crdPath).SetHeader("Content-Type", "application/yaml").Body(definition).Do(r.Ctx()).
			Error())
		r.Eventually(func() error { return client.Get().AbsPath("/apis/cert-manager.io/v1", resource).Do(r.Ctx()).Error() })
	}
}

// RemoveCRD undoes InstallCRDs for one resource.
func (r *Rig) RemoveCRD(resource string) {
	r.T.Helper()
	r.Must(r.Client.CoreV1().RESTClient().Delete().AbsPath(crdPath, resource+".cert-manager.io").Do(r.Ctx()).Error())
}

// NewCertificate describes a Certificate for the Secret "namespace/name", under
// that name, from the issuer "ca". The edits make its secretTemplate.
func NewCertificate(secret string, template ...Edit) *cmapi.Certificate {
	o := build(secret, template)
	return &cmapi.Certificate{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name},
		Spec: cmapi.CertificateSpec{
			SecretName: o.Name, CommonName: o.Name + ".example.com", IssuerRef: cmmeta.IssuerReference{Name: "ca"},
			PrivateKey: &cmapi.CertificatePrivateKey{
				Algorithm:      cmapi.ECDSAKeyAlgorithm,
				RotationPolicy: cmapi.RotationPolicyAlways,
			},
			SecretTemplate: &cmapi.CertificateSecretTemplate{Annotations: o.Annotations},
		},
	}
}

// CreateCertificate makes one.
func (r *Rig) CreateCertificate(c *cmapi.Certificate) {
	r.T.Helper()
	_, err := r.CertManager().Certificates(c.Namespace).Create(r.Ctx(), c, metav1.CreateOptions{})
	r.Must(err)
}

// DeleteCertificate deletes "namespace/name".
func (r *Rig) DeleteCertificate(key string) {
	r.T.Helper()
	namespace, name, _ := strings.Cut(key, "/")
	r.Must(r.CertManager().Certificates(namespace).Delete(r.Ctx(), name, metav1.DeleteOptions{}))
}
