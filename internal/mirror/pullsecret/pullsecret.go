// Package pullsecret decides which Secrets a ServiceAccount should name in its imagePullSecrets.
// It only ever removes a name that it has added. Like the planner, it makes no request.
package pullsecret

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// Account is a ServiceAccount. Once shared, an Account is never changed.
type Account struct {
	Ref     object.Ref
	UID     types.UID
	Version string
	// PullSecrets are the names in imagePullSecrets. Attached are the names that the controller has added, in order.
	PullSecrets, Attached []string
	// Writer is the other field manager that most likely wrote last.
	Writer string
	// Appliers are the field managers that own imagePullSecrets by server-side apply.
	Appliers []string
	// BlocksApply is set while the controller owns imagePullSecrets on an account that a tool such as Helm
	// applies. That tool's next apply of the field would fail with a conflict.
	BlocksApply bool
}

// Accounts is the cached view of a cluster's ServiceAccounts.
type Accounts interface {
	// Account returns nil for an account that does not exist, or is not yet known.
	Account(object.Ref) *Account
	// PullSecretNames lists the names that sources with reflection-service-accounts give their mirrors.
	PullSecretNames() []string
}

// Decision is the next step for one ServiceAccount. Its Status has the account in the place of a mirror,
// and the source of a pull secret as its Source.
type Decision struct {
	plan.Status
	// Patch is what the account should become, or nil if there is no write to make now.
	Patch *Account
	// Detaches is set if the Patch removes a pull secret.
	Detaches bool
	// RetryAt, unless it is zero, is when time alone may change the decision.
	RetryAt time.Time

	namespace types.UID
	// changes has each pull secret that the Patch adds or removes.
	changes []change
}

type change struct {
	source   object.Ref
	detaches bool
}

// cacheRetry is how often an account looks whether the caches that it needs have been filled.
const cacheRetry = time.Second

// Decide judges the account by the caches. For each pull secret:
//
//	The source wants it   It is listed   We added it   Then
//	yes                   no             either way    add it, and record that
//	no                    either way     yes           remove it, and the record
//	otherwise                                          leave it
func Decide(w plan.World, accounts Accounts, ref object.Ref) Decision {
	ns := w.Target.Namespace(ref.Namespace)
	d := Decision{Status: plan.Status{Mirror: ref}, namespace: ns.UID}
	current := accounts.Account(ref)
	if current == nil || ns.Terminating || !w.Scope.Writes(ref.Namespace, true) {
		return d
	}

	desired := *current
	for _, name := range sets.List(sets.New(current.Attached...).Insert(accounts.PullSecretNames()...)) {
		secret := object.Ref{Kind: object.KindSecret, Namespace: ref.Namespace, Name: name}
		if _, known := w.Target.Object(secret); !known || ns.Exists == rules.Unknown {
			d.Reason = plan.AwaitsCache
			d.RetryAt = w.Now.Add(cacheRetry)
			continue
		}
		source, wanted := wants(w, secret, ref.Name)
		switch {
		case wanted == rules.Yes && !slices.Contains(current.PullSecrets, name):
			desired.attach(name)
			d.Patch = &desired
			d.Source = source
			d.changes = append(d.changes, change{source: source})
		case wanted == rules.No && slices.Contains(current.Attached, name):
			desired.detach(name)
			d.Patch = &desired
			d.Source = source
			d.Detaches = true
			d.changes = append(d.changes, change{source: source, detaches: true})
		case wanted == rules.Yes && d.Reason == 0 && d.Patch == nil:
			d.Reason = plan.Matches
			d.Source = source
		}
	}
	if d.Patch == nil && current.BlocksApply {
		d.Patch = &desired
	}
	if d.Patch != nil {
		d.Reason = plan.PullSecretsDiffer
	}
	// As with an automatic mirror, the source's owner hears of any problem.
	d.Automatic = !d.Source.IsZero()
	return d
}

// Next is Decide for the controller. It asks the two gates that apply to an account.
// A patch needs no live read: it carries no data, and its version check guards all else on the account.
func Next(w plan.World, accounts Accounts, ref object.Ref) Decision {
	d := Decide(w, accounts, ref)
	if d.State() == plan.InSync {
		d.Problem = plan.ContestProblem(w, ref)
	}
	if d.Patch == nil {
		return d
	}
	var hold plan.Hold
	if d.Detaches {
		hold = plan.UnlessFresh(w, w.Target, object.Ref{Kind: object.KindSecret, Namespace: ref.Namespace})
	}
	if hold.Reason == 0 {
		hold = plan.WhileContested(w, d.Write())
	}
	if hold.Reason != 0 {
		d.Patch = nil
		d.Reason = hold.Reason
		d.Problem = hold.Problem
		d.RetryAt = hold.Until
	}
	return d
}

// PerSource repeats a decision that has a Patch, once for the source of each pull secret that it adds or removes.
func (d Decision) PerSource() (each []Decision) {
	if d.changes == nil {
		return []Decision{d}
	}
	for _, c := range d.changes {
		d.Source = c.source
		d.Detaches = c.detaches
		d.Automatic = !c.source.IsZero()
		each = append(each, d)
	}
	return each
}

// Write identifies the decision's Patch.
func (d Decision) Write() plan.Write {
	goal := plan.Goal{Namespace: d.namespace, Source: d.Source, Version: fmt.Sprint(d.Patch.UID, d.Patch.Attached)}
	return plan.Write{Target: d.Mirror, Goal: goal, LastWriter: d.Patch.Writer}
}

// Explain puts the decision's Patch into words.
func (d Decision) Explain() plan.Cause {
	cause := plan.Decision{Status: d.Status}.Explain()
	names := cmp.Or(display.Printable(strings.Join(d.Patch.PullSecrets, ", ")), "empty")
	cause.Why = "its imagePullSecrets must become " + names
	if d.Patch.BlocksApply {
		cause.Why += ", with Reflector no longer their field manager"
	}
	return cause
}

// wants tests whether the account should name a Secret in its own namespace, which may be a source or a mirror.
func wants(w plan.World, secret object.Ref, account string) (source object.Ref, _ rules.Answer) {
	if o, _ := w.Target.Object(secret); o != nil && o.Rules.Mirror == nil && o.Rules.Source != nil {
		return secret, attachesItself(w, o, account)
	}
	mirror := plan.Decide(w, secret)
	return mirror.Source, attaches(mirror, account)
}

// attachesItself tests whether an account in the source's own namespace should name the source.
// That namespace needs no mirror, but must pass the same lists.
func attachesItself(w plan.World, source *plan.Object, account string) rules.Answer {
	if !w.Scope.Reads(source.Ref.Namespace) {
		return rules.Unknown
	}
	ns := w.Target.Namespace(source.Ref.Namespace)
	passes := source.Rules.Source.Wants(ns, source.MirrorName() == source.Ref.Name).Answer
	named := min(passes, source.Rules.Source.Matches(annotation.ServiceAccounts, account))
	if source.Body == nil {
		return min(named, rules.Unknown)
	}
	return min(named, rules.AnswerOf(source.Body.IsPullSecret()))
}

// neverWritten lists the reasons for which a mirror's Desired says nothing of what the mirror is, or will be.
var neverWritten = []plan.Reason{
	plan.NameClaimed, plan.NameMayBeClaimed, plan.MaintainedByOthers,
	plan.InvalidOwnKeys, plan.Protected, plan.TemporaryCertificate,
}

// attaches tests whether the account should name the mirror.
// The answer is Unknown while the mirror is missing, frozen by a mistake, about to go, or still another source's.
func attaches(mirror plan.Decision, account string) rules.Answer {
	switch {
	case mirror.Current == nil && mirror.State().Summary() == plan.Pending:
		return rules.Unknown
	case mirror.Current == nil, !mirror.Automatic, mirror.Source.IsZero():
		return rules.No
	case mirror.Permission.Answer != rules.Yes, mirror.SourceObject == nil, mirror.HandsOver():
		return rules.Unknown
	}
	named := mirror.SourceObject.Rules.Source.Matches(annotation.ServiceAccounts, account)
	switch {
	case mirror.Reason == plan.BrokenValue, mirror.IsWaiting():
		return min(named, rules.AnswerOf(mirror.Current.Body.IsPullSecret()))
	case mirror.Desired == nil, slices.Contains(neverWritten, mirror.Reason):
		return min(named, rules.Unknown)
	default:
		return min(named, rules.AnswerOf(mirror.Desired.Body.IsPullSecret()))
	}
}

func (a *Account) attach(name string) {
	a.PullSecrets = append(slices.Clip(a.PullSecrets), name)
	a.Attached = sets.List(sets.New(a.Attached...).Insert(name))
}

func (a *Account) detach(name string) {
	isName := func(other string) bool { return other == name }
	a.PullSecrets = slices.DeleteFunc(slices.Clone(a.PullSecrets), isName)
	a.Attached = slices.DeleteFunc(slices.Clone(a.Attached), isName)
}
