package plan

import (
	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// permissionOnceIssued is the best answer that the Certificates which name a missing source give about its mirror.
func permissionOnceIssued(w World, d Decision) rules.Permission {
	certificates, known := w.Source.Certificates(d.Source)
	if !known {
		return rules.Permission{Answer: rules.Unknown}
	}
	var best rules.Permission
	for _, c := range certificates {
		issued := &Object{Ref: d.Source, Rules: c.Template}
		if declared := w.Scope.Declared[d.Source]; declared != nil {
			issued.Rules = rules.Parse(d.Source, declared)
		}
		permission := Wants(issued, d.Mirror, d.namespace)
		if permission.Rule == annotation.Clusters && len(contextProblems(w, issued)) > 0 {
			permission.Answer = rules.Unknown
		}
		if permission.Answer > best.Answer || permission.Answer == best.Answer && permission.ByNamespace {
			best = permission
		}
	}
	return best
}
