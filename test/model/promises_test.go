//go:build chart

package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	. "github.com/reflector/reflector/test/harness/rig"
)

// promise is something that a user would state. The comments name the files that check each.
type promise string

const (
	// leaks_test.go and accounts_test.go
	noLeak promise = "No value reaches a namespace that its source's owner did not allow, nor a withheld key in any form"
	// losses_test.go and accounts_test.go
	noLoss promise = "Data that Reflector did not write is never lost"
	// deletions_test.go
	noEarlyDeletion promise = "Nothing is deleted before its deadline"
	noDeletionInUse promise = "Nothing is deleted while it is in use"
	// waves_test.go
	noEarlyWave promise = "No wave gets a value early"
	// regressions_test.go
	noBrokenValue promise = "No good value is replaced by a broken one"
	noOlderValue  promise = "No mirror goes back to an older value"
	// wait_test.go
	waitIsTrue promise = "When wait exits 0, it is true"
	// readiness_test.go
	readyIsFresh promise = "A ready controller is no further behind than --stale-after"
	// convergence_test.go
	convergence promise = "Once faults stop, everything converges"
	silence     promise = "Once everything has converged, nothing is written"
)

// subject is a sort of case that a check judges. The counts show how much a run has proved.
type subject string

const (
	writes          subject = "writes"
	deliveries      subject = "new values"
	ownKeys         subject = "writes beside own keys"
	deletions       subject = "deletions"
	usedDeletions   subject = "deletions after use"
	replacements    subject = "replacements"
	laterWaves      subject = "updates in later waves"
	goodCredentials subject = "writes over good credentials"
	accountPatches  subject = "account patches"
	successfulWaits subject = "waits that exited 0"
	readyProbes     subject = "ready probes"
)

// checkHistory judges all that has happened since the last call.
func (r *run) checkHistory() {
	succeeded := r.waits.finish()
	r.catchUp()
	for _, s := range r.sites() {
		for _, v := range s.unchecked {
			if v.byController && !isScenery(v.key) {
				r.checkWrite(v)
			}
		}
		for _, q := range s.audit.attempts {
			r.checkAttempt(s, q)
		}
		s.unchecked = nil
		s.audit.attempts = nil
	}
	for _, w := range succeeded {
		r.checkWait(w)
	}
}

func (r *run) checkWrite(write *version) {
	if write.resource == "serviceaccounts" {
		r.checkAccountWrite(write)
		return
	}
	r.checked[writes]++
	if isBackup(write.subject()) {
		r.checkBackupLeaks(write)
		r.checkBackupLosses(write)
		return
	}
	if !r.checkOwnership(write) {
		return
	}
	r.checkLosses(write)
	r.checkDeletion(write)
	if write.object != nil {
		r.checkLeaks(write)
		r.checkWaves(write)
		r.checkBrokenValue(write)
		r.checkOlderValue(write)
	}
}

// subject is the object that a write has changed or deleted, or else the one that it has created.
func (v *version) subject() *Object {
	if v.previous.object != nil {
		return v.previous.object
	}
	return v.object
}

// link is that of the version's object, or of the one that it has deleted.
func (v *version) link() link {
	o := v.object
	if o == nil && v.previous != nil {
		o = v.previous.object
	}
	l, _ := linkOf(v.site.name, v.resource, o)
	return l
}

func (at ref) namespace() string {
	namespace, _, _ := strings.Cut(at.key, "/")
	return namespace
}

func (at ref) name() string {
	_, name, _ := strings.Cut(at.key, "/")
	return name
}

// entry is a line in the account of a failure.
type entry struct {
	at   time.Time
	text string
}

// broke fails the test, and tells what led up to the version: in its object, its source and its namespace.
func (r *run) broke(p promise, v *version, what string, related ...*version) {
	const versionsShown, maxFailures = 8, 10
	related = append(related, v, v.site.newest(namespaceRef(v.namespace())), r.hub.newest(v.link().source))
	var account []entry
	for _, one := range related {
		if one.previous == nil {
			continue
		}
		shown := 0
		for each := range one.site.newest(one.ref).andEarlier() {
			if each.previous != nil && !each.earliest.After(v.latest) && shown < versionsShown {
				account = append(account, entry{each.latest, each.String()})
				shown++
			}
		}
	}
	for _, e := range r.faultLog {
		if e.at.Before(v.latest) && v.latest.Sub(e.at) < staleAfter {
			account = append(account, e)
		}
	}
	slices.SortFunc(account, func(a, b entry) int { return a.at.Compare(b.at) })
	var lines strings.Builder
	for _, e := range slices.Compact(account) {
		fmt.Fprintln(&lines, e.at.UTC().Format("15:04:05.000"), e.text)
	}
	r.t.Errorf("BROKEN: %s\n%s: %s\n%s", p, what, v, &lines)
	r.failures++
	if r.failures == maxFailures {
		r.t.FailNow()
	}
}

func (v *version) String() string {
	author := pick2(v.byController, "Reflector", "a user")
	return fmt.Sprintf("%d by %s: %s %s %s %s", v.revision, author, v.site.name, v.resource, v.key, describe(v.object))
}

func describe(o *Object) string {
	if o == nil {
		return "(nothing)"
	}
	data := Data{}
	for key, value := range o.Data {
		data[key] = fmt.Sprint(sets.List(tokensIn(value)), pick2(isPrivate(value), "PEM", ""))
	}
	annotations := maps.Clone(o.Annotations)
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	flaws := pick2(o.Data[corev1.TLSCertKey] != "" && !hasGoodPair(o.Data), " NO-PAIR", "") +
		pick2(o.Data[corev1.DockerConfigJsonKey] != "" && !hasLogin(o.Data), " NO-LOGIN", "") +
		pick2(o.Immutable != nil, " IMMUTABLE", "")
	text := fmt.Sprintf("%s%s %v %v %v", o.Type, flaws, data, o.Labels, annotations)
	return strings.NewReplacer(Prefix, "", "reflection-", "", "reflected-", "", "map[", "[").Replace(text)
}
