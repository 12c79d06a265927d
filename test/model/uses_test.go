//go:build chart

package model

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// This file makes the pods and Ingresses that use mirrors, and remembers when each of them certainly existed.

// user is a pod or an Ingress. It is made for one name, but admission gives a pod its account's pull secrets too.
type user struct {
	madeFor   ref
	isIngress bool
	// to is zero while the user exists.
	from, to time.Time
}

func (u *user) name() string { return u.madeFor.resource + "-" + u.madeFor.name() }

// toggleUse removes the user that was made for a name if there is one, and otherwise makes one.
func (s *site) toggleUse(at ref, byIngress bool) {
	if slices.ContainsFunc(s.users[at], func(u *user) bool { return u.madeFor == at && u.to.IsZero() }) {
		s.endUses(func(madeFor ref) bool { return madeFor == at })
		return
	}
	u := &user{madeFor: at, isIngress: byIngress && at.resource == "secrets"}
	key := at.namespace() + "/" + u.name()
	used := []ref{at}
	if u.isIngress {
		s.CreateIngress(key, at.name())
	} else {
		s.As(kindOf[at.resource]).CreatePod(key, at.name())
		pod, err := s.Client.CoreV1().Pods(at.namespace()).Get(s.Ctx(), u.name(), metav1.GetOptions{})
		s.Must(err)
		for _, secret := range pod.Spec.ImagePullSecrets {
			used = append(used, ref{"secrets", at.namespace() + "/" + secret.Name})
		}
	}
	u.from = time.Now()
	for _, each := range used {
		s.users[each] = append(s.users[each], u)
	}
}

// endUses removes each user that was made for one of the picked names.
func (s *site) endUses(picked func(ref) bool) {
	for _, users := range s.users {
		for _, u := range users {
			if u.to.IsZero() && picked(u.madeFor) {
				s.removeUser(u)
			}
		}
	}
}

func (s *site) removeUser(u *user) {
	u.to = time.Now()
	remove := s.Client.CoreV1().Pods(u.madeFor.namespace()).Delete
	if u.isIngress {
		remove = s.Client.NetworkingV1().Ingresses(u.madeFor.namespace()).Delete
	}
	s.Must(remove(s.Ctx(), u.name(), metav1.DeleteOptions{}))
}

// wasInUse reports whether one user of the name existed through the whole time.
func (s *site) wasInUse(at ref, from, to time.Time) bool {
	return slices.ContainsFunc(s.users[at], func(u *user) bool {
		return !u.from.After(from) && (u.to.IsZero() || u.to.After(to))
	})
}
