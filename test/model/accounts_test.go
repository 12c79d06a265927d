//go:build chart

package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file has all that concerns the pull secrets of ServiceAccounts.

// checkAccountWrite passes over creations and deletions, for which the controller has no right.
func (r *run) checkAccountWrite(write *version) {
	old := write.previous.object
	written := write.object
	if old == nil || written == nil {
		return
	}
	r.checked[accountPatches]++
	if !maps.Equal(old.Labels, written.Labels) {
		r.broke(noLoss, write, "changed the labels")
	}
	for name := range old.Data {
		isTheirs := !slices.Contains(addedTo(old), name)
		if isTheirs && (written.Data[name] == "" || slices.Contains(addedTo(written), name)) {
			r.broke(noLoss, write, "removed another's pull secret, or took it for its own: "+name)
		}
	}
	for name, listings := range written.Data {
		if listings != old.Data[name] && (listings != "listed" || !r.wasAskedFor(write, name)) {
			secret := r.hub.newest(ref{"secrets", write.namespace() + "/" + name})
			r.broke(noLeak, write, "no source asked for "+name, secret, r.hub.newest(secret.asOf(write).link().source))
		}
	}
}

func (r *run) wasAskedFor(write *version, name string) bool {
	account := write.name()
	return exists(r.hub.before(ref{"secrets", write.namespace() + "/" + name}, write), func(secret *version) bool {
		switch {
		case secret.object == nil:
			return false
		case !pulls(secret.object):
			// No live read is promised here, so the namespace's labels may be from any time.
			return exists(r.hub.newest(namespaceRef(write.namespace())).andEarlier(), func(namespace *version) bool {
				return attachesItself(secret.object, namespace.place().welcoming(), account) == yes
			})
		}
		l := secret.link()
		asks := func(source *version) bool {
			// A mirror that waits or is held stays a pull secret, though its source has come back with another type.
			return namesAccount(source.object, account) && (isPullSecret(source.object) || isPullSecret(secret.object))
		}
		return l.automatic && exists(r.moments(write, l.source, asks), func(m moment) bool {
			return l.wanted(m.source.object, m.place().welcoming(), name) == yes
		})
	})
}

// wrongAccount finds a ServiceAccount that lacks a pull secret, or still has one that the controller added.
func (s state) wrongAccount() *divergence {
	for at, account := range s.objects {
		if at.resource != "serviceaccounts" || !s.place(account.Namespace).open() {
			continue
		}
		candidates := addedTo(account)
		for other, o := range s.objects {
			if other.resource == "secrets" && o.Namespace == account.Namespace {
				candidates = append(candidates, o.Name)
			}
		}
		for _, name := range candidates {
			secret := ref{"secrets", account.Namespace + "/" + name}
			belongs := s.belongs(s.objects[secret], account)
			if belongs == yes && account.Data[name] == "" || belongs == no && slices.Contains(addedTo(account), name) {
				return &divergence{s.site, secret, at, fmt.Sprintf("the account %s is wrong for it", account.Name)}
			}
		}
	}
	return nil
}

// belongs tests whether the Secret should be among the account's pull secrets.
// For a frozen, held or kept mirror, that is unknown.
func (s state) belongs(mirror, account *Object) answer {
	if mirror == nil {
		return no
	}
	p := s.place(account.Namespace)
	l, isMirror := linkOf("", "secrets", mirror)
	if !isMirror {
		return attachesItself(mirror, p, account.Name)
	}
	if !l.automatic {
		return no
	}
	source := s.objects[l.source]
	if l.wanted(source, p, mirror.Name) != yes {
		return unknown
	}
	if data, fits := l.given(source, mirror); !fits || !l.holds(mirror, data) || mirror.Type != l.typeOf(source, data) {
		return unknown
	}
	return when(attaches(source, account.Name) && isPullSecret(mirror))
}

// attaches reports whether the source asks for its automatic mirrors in the ServiceAccount.
func attaches(source *Object, account string) bool {
	return namesAccount(source, account) && isPullSecret(source)
}

func namesAccount(source *Object, account string) bool {
	return source != nil && listed(source.Annotation("reflection-service-accounts"), account) == yes
}

func isPullSecret(o *Object) bool { return o.Type == corev1.SecretTypeDockerConfigJson }

// attachesItself tests whether a Secret that is no mirror belongs in a ServiceAccount of its own namespace.
func attachesItself(source *Object, p place, account string) answer {
	elsewhere := *source
	elsewhere.Namespace = ""
	return min(when(attaches(source, account)), link{automatic: true}.wanted(&elsewhere, p, source.Name))
}

// addedTo lists the pull secrets that the controller has recorded as its own.
func addedTo(account *Object) []string {
	return strings.FieldsFunc(account.Annotation("reflected-pull-secrets"), func(c rune) bool { return c == ',' })
}
