// Package usage finds the Secrets and ConfigMaps that pods, Ingresses and Gateways name. It makes no request.
package usage

import (
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/reflector/reflector/internal/object"
)

// The kinds that can use a mirror.
const (
	KindPod     object.Kind = "Pod"
	KindIngress object.Kind = "Ingress"
	KindGateway object.Kind = "Gateway"
)

// Index has the users of each Secret and ConfigMap. Its Refs name no cluster.
type Index map[object.Ref][]object.Ref

// UsersOf lists, in no order, the users of an object in any cluster.
func (x Index) UsersOf(used object.Ref) []object.Ref {
	used.Cluster = ""
	return x[used]
}

// user adds what one object names to an Index.
type user struct {
	index Index
	ref   object.Ref
}

func (x Index) user(kind object.Kind, namespace, name string) user {
	return user{index: x, ref: object.Ref{Kind: kind, Namespace: namespace, Name: name}}
}

func (u user) uses(used object.Ref) {
	users := u.index[used]
	if len(users) == 0 || users[len(users)-1] != u.ref {
		u.index[used] = append(users, u.ref)
	}
}

func (u user) usesSecret(name string) {
	u.uses(object.Ref{Kind: object.KindSecret, Namespace: u.ref.Namespace, Name: name})
}

func (u user) usesConfigMap(name string) {
	u.uses(object.Ref{Kind: object.KindConfigMap, Namespace: u.ref.Namespace, Name: name})
}

// AddIngress adds the Secrets that the Ingress serves.
func (x Index) AddIngress(ingress *networkingv1.Ingress) {
	u := x.user(KindIngress, ingress.Namespace, ingress.Name)
	for _, tls := range ingress.Spec.TLS {
		u.usesSecret(tls.SecretName)
	}
}
