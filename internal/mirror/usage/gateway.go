package usage

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/object"
)

// GatewayList is a page of the Gateway API's Gateways.
type GatewayList struct {
	metav1.ListMeta `json:"metadata"`
	Items           []Gateway `json:"items"`
}

// Gateway has the fields of a Gateway that can name a Secret or a ConfigMap, in either channel of the Gateway API.
type Gateway struct {
	Metadata struct{ Namespace, Name string }
	Spec     struct {
		Listeners []struct {
			TLS struct {
				CertificateRefs    []reference
				FrontendValidation validation
			}
		}
		TLS struct {
			Backend  backendTLS
			Frontend struct {
				Default frontendTLS
				PerPort []struct{ TLS frontendTLS }
			}
		}
		BackendTLS     backendTLS
		Infrastructure struct{ ParametersRef reference }
	}
}

type (
	backendTLS  struct{ ClientCertificateRef reference }
	frontendTLS struct{ Validation validation }
	validation  struct{ CACertificateRefs []reference }
	reference   struct {
		Group           string
		Kind            object.Kind
		Namespace, Name string
	}
)

// AddGateway adds the Gateway's certificates, its CAs and its parameters, in whatever namespace those are.
func (x Index) AddGateway(gateway *Gateway) {
	spec := gateway.Spec
	references := []reference{
		spec.TLS.Backend.ClientCertificateRef,
		spec.BackendTLS.ClientCertificateRef,
		spec.Infrastructure.ParametersRef,
	}
	references = append(references, spec.TLS.Frontend.Default.Validation.CACertificateRefs...)
	for _, port := range spec.TLS.Frontend.PerPort {
		references = append(references, port.TLS.Validation.CACertificateRefs...)
	}
	for _, listener := range spec.Listeners {
		references = append(references, listener.TLS.CertificateRefs...)
		references = append(references, listener.TLS.FrontendValidation.CACertificateRefs...)
	}

	u := x.user(KindGateway, gateway.Metadata.Namespace, gateway.Metadata.Name)
	for _, r := range references {
		if r.Name != "" && (r.Group == "" || r.Group == "core") {
			kind := cmp.Or(r.Kind, object.KindSecret)
			u.uses(object.Ref{Kind: kind, Namespace: cmp.Or(r.Namespace, u.ref.Namespace), Name: r.Name})
		}
	}
}
