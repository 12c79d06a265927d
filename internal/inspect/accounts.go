package inspect

import (
	"slices"
	"strings"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// accountWrites decides about every ServiceAccount, and returns those that need a write. Their mirrors must have been surveyed.
func accountWrites(s *store.Store, w plan.World) (writes []plan.Decision) {
	for _, ref := range s.AllAccounts() {
		if d := plan.Decide(w, ref); d.Action != plan.None {
			writes = append(writes, d)
		}
	}
	return writes
}

func whyPatched(d plan.Decision) string {
	if len(d.Account.PullSecrets) == 0 {
		return "its imagePullSecrets must become empty"
	}
	return "its imagePullSecrets must become " + rules.Printable(strings.Join(d.Account.PullSecrets, ", "))
}

// overlayAccounts adds the pull secrets that an overlay has.
type overlayAccounts struct {
	plan.Accounts
	names []string
}

func (a overlayAccounts) PullSecretNames() []string {
	return slices.Concat(a.Accounts.PullSecretNames(), a.names)
}
