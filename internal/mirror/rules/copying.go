package rules

import (
	"slices"
	"strings"
)

// Copying is which of a source's labels, or annotations, its mirrors get.
type Copying struct {
	enabled  Answer
	included *list
}

func (p *parser) copying(enable, include Annotation) Copying {
	c := Copying{p.boolean(enable), p.restriction(include, doubtAboutPattern)}
	if c.included != nil && enable.In(p.annotations) == "" {
		p.report(InvalidAnnotation, include, `has no effect alone; add `+enable.Name()+`: "true"`)
	}
	return c
}

// Off reports whether nothing is copied.
func (c Copying) Off() bool { return c.enabled == No }

// Copies tests a key.
func (c Copying) Copies(key string) Answer {
	switch {
	case c.Off() || Reserved(key):
		return No
	case c.included == nil:
		return c.enabled
	default:
		return min(c.enabled, c.included.matches(key))
	}
}

// On a mirror, these would leak the data, or make another tool take it for its own.
var (
	reservedDomains = []string{
		"kubectl.kubernetes.io", "kapp.k14s.io", "objectset.rio.cattle.io", "meta.helm.sh", "cert-manager.io", "controller.cert-manager.io",
	}
	reservedKeys = []string{
		"banzaicloud.com/last-applied", "app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id",
	}
)

// Reserved reports whether a key is never copied.
func Reserved(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	return meantForUs(key) || slices.Contains(reservedKeys, key) ||
		prefixed && (slices.Contains(reservedDomains, domain) || strings.HasSuffix(domain, ".toolkit.fluxcd.io"))
}
