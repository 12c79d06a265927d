package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/command/workloads"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kubectl"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// Kubernetes copies an account's pull secrets into a pod once, when it admits the pod.
// This file finds the pods that were admitted too early for that.

// LatePod is such a pod.
type LatePod struct {
	object.Ref
	Account string   `json:"serviceAccount"`
	Lacks   []string `json:"lacks"`
	// Running is set if the pod has its images all the same. Such a pod does not fail the command.
	Running bool   `json:"running"`
	Fix     string `json:"fix"`
}

// attached has, for some accounts, the pull secrets of interest that the controller has added.
type attached map[object.Ref]*pullsecret.Account

// add takes a test of which Secrets are of interest.
func (a attached) add(account *pullsecret.Account, matters func(secret object.Ref) bool) {
	narrowed := *account
	narrowed.Attached = slices.DeleteFunc(slices.Clone(account.Attached), func(name string) bool {
		secret := object.Ref{Kind: object.KindSecret, Namespace: account.Ref.Namespace, Name: name}
		return !slices.Contains(account.PullSecrets, name) || !matters(secret)
	})
	if len(narrowed.Attached) > 0 {
		a[account.Ref] = &narrowed
	}
}

// attachments is empty unless pull secrets are attached.
func attachments(view *survey.View, filter *survey.Filter) attached {
	accounts := view.Accounts()
	if accounts == nil {
		return nil
	}
	matters := func(secret object.Ref) bool {
		o, _ := view.Hub.Object(secret)
		return o != nil && (filter.Admits(secret) || o.Rules.Mirror != nil && filter.Admits(o.Rules.Mirror.Source))
	}
	found := attached{}
	for _, ref := range accounts.All() {
		found.add(accounts.Account(ref), matters)
	}
	return found
}

func (r *Report) addLatePods(ctx context.Context, view *survey.View, accounts attached) error {
	var mu sync.Mutex
	late := map[object.Ref]LatePod{}
	visit := func(_ string, u *usage.User) {
		if pod, isLate := latePod(u, accounts, view.HubFlags); isLate {
			mu.Lock()
			defer mu.Unlock()
			late[u.Ref] = pod
		}
	}
	gaps, err := workloads.List(ctx, view, slices.Collect(maps.Keys(accounts)), []object.Kind{usage.KindPod}, visit)
	r.AddNotChecked(gaps.NotChecked()...)
	for _, ref := range slices.SortedFunc(maps.Keys(late), object.CompareRefs) {
		r.LatePods = append(r.LatePods, late[ref])
	}
	return err
}

func latePod(u *usage.User, accounts attached, hub kubectl.HubFlags) (_ LatePod, isLate bool) {
	pod := u.Pod
	accountRef := object.Ref{Kind: object.KindServiceAccount, Namespace: pod.Namespace, Name: pod.Spec.ServiceAccountName}
	account := accounts[accountRef]
	if account == nil || usage.HasFinished(pod) || pod.DeletionTimestamp != nil {
		return LatePod{}, false
	}
	lacks := slices.DeleteFunc(slices.Clone(account.Attached), func(name string) bool {
		return slices.Contains(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	})
	// A pod that has a list of its own gets nothing from its account, however late it comes.
	if len(lacks) == 0 || len(pod.Spec.ImagePullSecrets) > 0 && store.NamesPullSecretsItself(&pod.ObjectMeta) {
		return LatePod{}, false
	}

	late := LatePod{Ref: u.Ref, Account: account.Ref.Name, Lacks: lacks, Running: hasItsImages(pod)}
	late.Fix = hub.DeletePods(u.Ref, []string{pod.Name})
	if u.Owner == nil {
		late.Fix += ", and create it again"
	}
	return late, true
}

func hasItsImages(pod *corev1.Pod) bool {
	cannotPull := func(s corev1.ContainerStatus) bool {
		return s.State.Waiting != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff"}, s.State.Waiting.Reason)
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	return pod.Status.Phase == corev1.PodRunning && !slices.ContainsFunc(statuses, cannotPull)
}

// latePodLines has the pods that do not run first.
func (r *Report) latePodLines() []string {
	var stuck, running []string
	for _, pod := range r.LatePods {
		lacks := display.Printable(strings.Join(pod.Lacks, ", "))
		if pod.Running {
			running = append(running, fmt.Sprintf("%s runs, but never gets %s; to mend that: %s", pod.Ref, lacks, pod.Fix))
		} else {
			stuck = append(stuck, fmt.Sprintf("%s never gets %s; to mend that: %s", pod.Ref, lacks, pod.Fix))
		}
	}
	return append(stuck, running...)
}
