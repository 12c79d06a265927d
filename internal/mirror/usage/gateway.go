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

// OfGateway finds the Gateway's certificates, its CAs and its parameters, in whatever namespace those are.
func OfGateway(gateway *Gateway) *User {
	spec := gateway.Spec
	tls := []reference{spec.TLS.Backend.ClientCertificateRef, spec.BackendTLS.ClientCertificateRef}
	tls = append(tls, spec.TLS.Frontend.Default.Validation.CACertificateRefs...)
	for _, port := range spec.TLS.Frontend.PerPort {
		tls = append(tls, port.TLS.Validation.CACertificateRefs...)
	}
	for _, listener := range spec.Listeners {
		tls = append(tls, listener.TLS.CertificateRefs...)
		tls = append(tls, listener.TLS.FrontendValidation.CACertificateRefs...)
	}

	u := &User{Ref: object.Ref{Kind: KindGateway, Namespace: gateway.Metadata.Namespace, Name: gateway.Metadata.Name}}
	for _, r := range tls {
		u.addReference(r, TLS)
	}
	u.addReference(spec.Infrastructure.ParametersRef, Parameters)
	return u
}

func (u *User) addReference(r reference, via Via) {
	if r.Name != "" && (r.Group == "" || r.Group == "core") {
		kind := cmp.Or(r.Kind, object.KindSecret)
		u.add(object.Ref{Kind: kind, Namespace: cmp.Or(r.Namespace, u.Ref.Namespace), Name: r.Name}, via, "")
	}
}
