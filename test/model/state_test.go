package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file says what the controller must bring about. check_test.go says what it may do on the way.

// state is a whole cluster at one time.
type state struct {
	cluster string
	objects map[ref]*Object
}

func (s *site) snapshot() state {
	objects := map[ref]*Object{}
	for _, resource := range resources {
		list, err := s.Client.CoreV1().RESTClient().Get().UseProtobufAsDefault().Resource(resource).Do(s.Ctx()).Get()
		s.Must(err)
		s.Must(meta.EachListItem(list, func(item runtime.Object) error {
			o := fromAPI(item)
			objects[ref{resource, o.Key()}] = o
			return nil
		}))
	}
	return state{s.name, objects}
}

func (s state) place(name string) place { return place{s.cluster, name, s.objects[namespaceRef(name)]} }

// divergence describes something that the controller has yet to do, or is nil.
func (r *run) divergence() error {
	hub := r.hub.snapshot()
	if err := cmp.Or(hub.missing(hub), hub.wrong(hub), hub.wrongAccount()); err != nil {
		return err
	}
	east := r.east.snapshot()
	if err := cmp.Or(east.missing(hub), east.wrong(hub)); err != nil {
		return fmt.Errorf("in %s: %w", east.cluster, err)
	}
	return nil
}

// missing finds a free name that a source in the hub wants.
func (s state) missing(hub state) error {
	for at, source := range hub.objects {
		for _, resource := range mirrorResources[at.resource] {
			l := link{source: at, automatic: true, public: resource != at.resource}
			data, fits := l.given(source, nil)
			if !fits || l.public && len(data) == 0 || l.name(source) == "" {
				continue
			}
			for other, ns := range s.objects {
				if other.resource != "namespaces" {
					continue
				}
				if mirror := (ref{resource, ns.Name + "/" + l.name(source)}); s.objects[mirror] == nil &&
					l.wanted(source, s.place(ns.Name), l.name(source)) == yes {
					return fmt.Errorf("%v is missing, and %s %s wants it", mirror, at.resource, describe(source))
				}
			}
		}
	}
	return nil
}

// mirrorResources has those that a source's mirrors may be of.
var mirrorResources = map[string][]string{"secrets": {"secrets", "configmaps"}, "configmaps": {"configmaps"}}

// wrong finds a mirror that should be changed or deleted.
func (s state) wrong(hub state) error {
	for at, o := range s.objects {
		l, isMirror := linkOf(s.cluster, at.resource, o)
		if p := s.place(o.Namespace); isMirror && p.open() && !hub.settled(o, l, p) {
			return fmt.Errorf("%s %s is wrong for %s, in %v", at.resource, describe(o), describe(hub.objects[l.source]),
				p.object.ObjectMeta)
		}
	}
	return nil
}

func (s state) settled(mirror *Object, l link, p place) bool {
	source := s.objects[l.source]
	permitted := l.allowed(source, p)
	if l.automatic {
		permitted = l.wanted(source, p, mirror.Name)
	}
	if permitted != yes {
		return !l.automatic || permitted == unknown || isKept(mirror, source) ||
			source != nil && reaches(source, p.cluster) == unknown
	}
	data, fits := l.given(source, mirror)
	switch {
	case !fits, l.mayBeHeld(source, mirror, data):
		return true
	case l.automatic:
		return l.holds(mirror, data) && mirror.Type == l.typeOf(source, data) &&
			mirror.Annotation("reflected-delete-at") == "" &&
			mirror.Annotation("reflected-keep") == source.Annotation("reflection-keep-on-delete")
	case l.public && (pulls(source) || len(data) == 0):
		// What a chain may give is left to the checks of each write.
		return true
	default:
		return l.holds(mirror, data) || l.stuck(source, mirror) || s.inCycle(l.source, mirror)
	}
}

func (s state) inCycle(next ref, mirror *Object) bool {
	for range s.objects {
		o := s.objects[next]
		if o == nil || o == mirror {
			return o != nil
		}
		l, _ := linkOf("", next.resource, o)
		next = l.source
	}
	return false
}

// wrongAccount finds a ServiceAccount that lacks a pull secret, or still has one that the controller added.
func (s state) wrongAccount() error {
	for at, account := range s.objects {
		p := s.place(account.Namespace)
		if at.resource != "serviceaccounts" || !p.open() {
			continue
		}
		candidates := addedTo(account)
		for other, o := range s.objects {
			if other.resource == "secrets" && o.Namespace == account.Namespace {
				candidates = append(candidates, o.Name)
			}
		}
		for _, name := range candidates {
			mirror := s.objects[ref{"secrets", p.name + "/" + name}]
			if belongs := s.belongs(mirror, p, account.Name); belongs == yes && account.Data[name] == "" ||
				belongs == no && slices.Contains(addedTo(account), name) {
				return fmt.Errorf("the account %s is wrong for %s, which is %s", describe(account), name, describe(mirror))
			}
		}
	}
	return nil
}

// belongs tests whether the Secret should be among the account's pull secrets.
// For a frozen or kept mirror, that is unknown.
func (s state) belongs(mirror *Object, p place, account string) answer {
	if mirror == nil {
		return no
	}
	l, isMirror := linkOf("", "secrets", mirror)
	if !isMirror {
		return attachesItself(mirror, p, account)
	}
	if !l.automatic {
		return no
	}
	source := s.objects[l.source]
	if l.wanted(source, p, mirror.Name) != yes {
		return unknown
	}
	if data, fits := l.given(source, mirror); !fits || l.mayBeHeld(source, mirror, data) {
		return unknown
	}
	return when(attaches(source, account) && mirror.Type == corev1.SecretTypeDockerConfigJson)
}

// addedTo lists the pull secrets that the controller has recorded as its own.
func addedTo(account *Object) []string {
	return strings.FieldsFunc(account.Annotation("reflected-pull-secrets"), func(c rune) bool { return c == ',' })
}
