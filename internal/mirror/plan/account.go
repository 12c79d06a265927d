package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// Account is a ServiceAccount. Once shared, it is never changed.
type Account struct {
	Ref     rules.Ref
	UID     types.UID
	Version string
	// PullSecrets are the names in imagePullSecrets. Attached are those that the controller has added, in order.
	PullSecrets, Attached []string
	// Writer is the other field manager that most likely wrote last.
	Writer string
}

// Accounts is the cached view of a cluster's ServiceAccounts.
type Accounts interface {
	// Account returns nil for one that does not exist, or is not yet known.
	Account(rules.Ref) *Account
	// PullSecretNames lists the mirrors' names of the sources that have reflection-service-accounts.
	PullSecretNames() []string
}

// decideAccount works out a ServiceAccount's imagePullSecrets. It only ever removes what it has added.
//
//	The source wants it   It is listed   We added it   Then
//	yes                   no             either way    add it, and record that
//	no                    either way     yes           remove it, and the record
//	otherwise                                          leave it
func decideAccount(w World, ref rules.Ref) Decision {
	d := Decision{Status: Status{Mirror: ref}}
	current, ns := w.Accounts.Account(ref), w.Target.Namespace(ref.Namespace)
	if current == nil || ns.Terminating || !w.Scope.Writes(ref.Namespace, true) {
		return d
	}
	desired := *current
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(current.Attached, w.Accounts.PullSecretNames())))) {
		secret := rules.Ref{Kind: rules.KindSecret, Namespace: ref.Namespace, Name: name}
		if _, known := w.Target.Object(secret); !known || ns.Exists == rules.Unknown {
			d.State, d.RetryAt = Pending, w.Now.Add(staleRetry)
			continue
		}
		mirror := Decide(w, secret)
		switch wanted := attaches(mirror, ref.Name); {
		case wanted == rules.Yes && !slices.Contains(current.PullSecrets, name):
			desired.PullSecrets = append(slices.Clip(desired.PullSecrets), name)
			desired.Attached = slices.Sorted(slices.Values(append(without(desired.Attached, name), name)))
			d = d.write(Update)
			d.Source = mirror.Source
		case wanted == rules.No && slices.Contains(current.Attached, name):
			desired.PullSecrets, desired.Attached = without(desired.PullSecrets, name), without(desired.Attached, name)
			d = d.write(Update)
			d.Source, d.Detaches = mirror.Source, true
		case wanted == rules.Yes && d.State == "":
			d.State, d.Source = Synced, mirror.Source
		}
	}
	// As with an automatic mirror, the source's owner hears of any problem.
	d.Account, d.Automatic = &desired, !d.Source.IsZero()
	return d
}

// attaches tests whether the account should name the mirror. While the mirror is missing, frozen or about to go, that is Unknown.
func attaches(mirror Decision, account string) rules.Answer {
	switch {
	case mirror.Current == nil && mirror.State == Pending:
		return rules.Unknown
	case mirror.Current == nil, !mirror.Automatic, mirror.Source.IsZero():
		return rules.No
	case mirror.Permission.Answer != rules.Yes || mirror.SourceObject == nil:
		return rules.Unknown
	}
	named := mirror.SourceObject.Rules.Source.Attaches(account)
	if mirror.Desired == nil {
		return min(named, rules.Unknown)
	}
	return min(named, rules.AnswerOf(isPullSecret(mirror.Desired.Body.Type)))
}

func isPullSecret(t corev1.SecretType) bool {
	return t == corev1.SecretTypeDockerConfigJson || t == corev1.SecretTypeDockercfg
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
}

// accountProblem is that of a source whose reflection-service-accounts can do nothing.
func accountProblem(w World, source *Object) rules.Problem {
	problem := rules.Problem{Reason: rules.InvalidAnnotation, Annotation: rules.ServiceAccounts}
	switch {
	case rules.ServiceAccounts.In(source.Annotations) == "":
		return rules.Problem{}
	case source.Ref.Kind != rules.KindSecret || source.Body != nil && !isPullSecret(source.Body.Type):
		problem.Cause, problem.Fix = "has no effect, as this is no pull secret", "put it on a Secret of type "+string(corev1.SecretTypeDockerConfigJson)
	case source.Rules.Source.Auto == rules.No:
		problem.Cause, problem.Fix = "has no effect without automatic mirrors", `add `+rules.AutoEnabled.Name()+`: "true"`
	case !w.Scope.AttachPullSecrets:
		problem.Cause, problem.Fix = "has no effect, as the controller runs without --attach-pull-secrets", "set the chart's value configuration.controller.attachPullSecrets"
	default:
		return rules.Problem{}
	}
	return problem
}
