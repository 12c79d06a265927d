package rules

import (
	"slices"
	"strings"

	"github.com/reflector/reflector/internal/annotation"
)

// keySet holds keys of labels and annotations. An entry that ends in / is a whole
// domain, and one that starts with . is every subdomain of one.
type keySet []string

func (s keySet) has(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	return slices.ContainsFunc(s, func(entry string) bool {
		inDomain := entry == domain+"/"
		inSubdomain := entry[0] == '.' && strings.HasSuffix(domain+"/", entry)
		return entry == key || prefixed && (inDomain || inSubdomain)
	})
}

// untouchable keys hold a copy of the data, or are how the tool that deploys a mirror knows it for its own.
var untouchable = keySet{
	"kubectl.kubernetes.io/", "kapp.k14s.io/", "objectset.rio.cattle.io/", "banzaicloud.com/last-applied",
	"meta.helm.sh/", "cert-manager.io/", "controller.cert-manager.io/", ".toolkit.fluxcd.io/",
	"app.kubernetes.io/instance", "app.kubernetes.io/managed-by",
	"argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id",
}

// claims are keys by which a tool would take a mirror for its own, prune it, or act on it.
var claims = keySet{
	// Tools that deploy and prune.
	"applyset.kubernetes.io/", "config.k8s.io/owning-inventory", "configmanagement.gke.io/",
	"configsync.gke.io/", "fluxcd.io/", "flux.weave.works/",
	"argocd.argoproj.io/installation-id", "argocd.argoproj.io/hook", "argocd.argoproj.io/hook-delete-policy",
	"helm.sh/hook", "helm.sh/hook-delete-policy", "helm.sh/hook-weight", "helm.sh/resource-policy",
	"tanka.dev/environment", "qbec.io/", "kluctl.io/discriminator",
	"instance.timoni.sh/", "skaffold.dev/run-id", "kots.io/app-slug",
	// Tools that copy, generate or expire Secrets.
	"replicator.v1.mittwald.de/", "secret-generator.v1.mittwald.de/",
	"kubed.appscode.com/", "generate.kyverno.io/", "cleanup.kyverno.io/ttl",
	"janitor/ttl", "janitor/expires", "hnc.x-k8s.io/",
	"propagate.hnc.x-k8s.io/", "reconcile.external-secrets.io/", "sealedsecrets.bitnami.com/",
	"secrets.hashicorp.com/", "secrets-store.csi.k8s.io/",
	".cert-manager.io/", "service.beta.openshift.io/", "service.alpha.openshift.io/",
	"kubernetes.io/service-account.name", "kubernetes.io/service-account.uid",
	// Operators that find their objects by label.
	"strimzi.io/", "cnpg.io/cluster", "postgres-operator.crunchydata.com/", "eck.k8s.elastic.co/", "crossplane.io/",
	"olm.owner", "olm.owner.kind", "olm.owner.namespace", "olm.managed",
}

// Untouchable reports whether a key is never removed from a mirror, whatever its marks say. It is never copied either.
func Untouchable(key string) bool { return annotation.MeantForUs(key) || untouchable.has(key) }

func reserved(key string) bool { return Untouchable(key) || claims.has(key) }
