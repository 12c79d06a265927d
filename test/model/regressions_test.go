//go:build chart

package model

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// checkBrokenValue tries a Secret's credentials before and after a write.
func (r *run) checkBrokenValue(write *version) {
	old := write.previous.object
	if old == nil || write.resource != "secrets" {
		return
	}
	now := write.object.Data
	// A key that is missing or blank has been withdrawn, which no hold may delay.
	changes := func(key string) bool { return len(tokensIn(now[key])) > 0 && now[key] != old.Data[key] }
	hasPair := len(tokensIn(now[corev1.TLSCertKey])) > 0 && len(tokensIn(now[corev1.TLSPrivateKeyKey])) > 0
	var broken string
	switch {
	case !hasGoodCertificate(old.Data) && !hasLogin(old.Data):
		return
	case changes(corev1.TLSCertKey) && hasPair && hasGoodPair(old.Data) && !hasGoodPair(now):
		broken = "its key pair"
	case changes(corev1.TLSCertKey) && isGoodHalf(old.Data) && !hasGoodCertificate(now):
		broken = "its certificate"
	case changes(corev1.DockerConfigJsonKey) && hasLogin(old.Data) && !hasLogin(now):
		broken = "its login"
	case len(now) == 0 && !r.sourceHasHadData(write):
		broken = "all its data"
	}
	r.checked[goodCredentials]++
	if broken != "" && !r.hasSkippedChecks(write.link().source, write, len(namespaces)) {
		r.broke(noBrokenValue, write, "broke "+broken)
	}
}

// isGoodHalf reports whether the data has a good certificate, and no private key.
func isGoodHalf(data Data) bool {
	return hasGoodCertificate(data) && data[corev1.TLSPrivateKeyKey] == ""
}

// sourceHasHadData looks at the time since the mirror last got a value.
func (r *run) sourceHasHadData(write *version) bool {
	fill := lastFill(write.previous)
	return exists(r.hub.before(write.link().source, write), func(source *version) bool {
		return len(source.dataTokens) > 0 && source.mayLastUntil(fill.latest)
	})
}

// hasSkippedChecks reports whether the source, or one of a few links before it, has ever said to let broken values out.
func (r *run) hasSkippedChecks(source ref, write *version, links int) bool {
	earlier := map[ref]bool{}
	for v := range r.hub.before(source, write) {
		if boolean(v.object, "reflection-skip-checks") == yes {
			return true
		}
		if v.object != nil && pulls(v.object) && links > 0 {
			earlier[v.link().source] = true
		}
	}
	for link := range earlier {
		if r.hasSkippedChecks(link, write, links-1) {
			return true
		}
	}
	return false
}

// checkOlderValue finds a value that had left the source before the mirror's last one arrived there.
func (r *run) checkOlderValue(write *version) {
	l := write.link()
	fill := lastFill(write.previous)
	if fill.object == nil || fill.link() != l {
		return
	}
	// newer is the first version of the source that had all of the last value. A restored own key is no part of that.
	last := fill.dataTokens.Difference(fill.previous.dataTokens)
	var newer *version
	for source := range r.hub.before(l.source, fill) {
		if source.dataTokens.IsSuperset(last) {
			newer = source
		}
	}
	if newer == nil {
		return
	}
	for t := range write.dataTokens.Difference(write.previous.dataTokens) {
		isAsNew := func(source *version) bool { return source.revision >= newer.revision && source.dataTokens.Has(t) }
		if !exists(r.hub.before(l.source, write), isAsNew) {
			r.broke(noOlderValue, write, fmt.Sprint("went back to ", t))
			return
		}
	}
}
