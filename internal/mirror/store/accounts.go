package store

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/watch"
)

// accounts is the cache of ServiceAccounts, and its index.
type accounts struct {
	// watchers is nil without --attach-pull-secrets.
	watchers watchersByNamespace[plan.Account]

	mu sync.RWMutex
	// These hold names: by namespace, and by each mirror that has been attached.
	byNamespace group.Sets[string, string]
	byMirror    group.Sets[rules.Ref, string]
}

func (s *Store) watchAccounts() (err error) {
	s.accounts.watchers, err = watchEachNamespace(s, func(namespace string) (*watch.Watcher[plan.Account], error) {
		client, conn, err := kube.Dial(s.cluster, corev1client.NewForConfigAndClient)
		if err != nil {
			return nil, err
		}
		return addWatcher(s, watch.Source[plan.Account]{
			Resource: rules.KindServiceAccount.Resource(), Namespace: namespace, Optional: s.config.ReadOnly, Conn: conn, Watch: client.ServiceAccounts(namespace).Watch,
			List: func(ctx context.Context, namespace string, options metav1.ListOptions) (watch.List, error) {
				return client.ServiceAccounts(namespace).List(ctx, options)
			},
			Shrink: shrinkAccount, OnChange: s.accountChanged,
			OnList: func(bool) { s.tell(func(l Listener) { l.Relisted(rules.KindServiceAccount) }) },
		}), nil
	})
	return err
}

func accountRef(namespace, name string) rules.Ref {
	return rules.Ref{Kind: rules.KindServiceAccount, Namespace: namespace, Name: name}
}

func shrinkAccount(object runtime.Object) *plan.Account {
	sa, ok := object.(*corev1.ServiceAccount)
	if !ok {
		return nil
	}
	a := &plan.Account{Ref: accountRef(sa.Namespace, sa.Name), UID: sa.UID, Version: sa.ResourceVersion, Writer: likeliestWriter(parseManagers(sa.ManagedFields, false), "imagePullSecrets")}
	for _, secret := range sa.ImagePullSecrets {
		a.PullSecrets = append(a.PullSecrets, secret.Name)
	}
	a.Attached = slices.Sorted(strings.FieldsFuncSeq(rules.ReflectedPullSecrets.In(sa.Annotations), func(r rune) bool { return r == ',' }))
	return a
}

func (s *Store) accountChanged(c watch.Change[plan.Account]) {
	s.accounts.mu.Lock()
	for i, a := range []*plan.Account{c.Old, c.New} {
		if isNew := i == 1; a != nil {
			s.accounts.byNamespace.Put(c.Key.Namespace, c.Key.Name, isNew)
			for _, name := range a.Attached {
				s.accounts.byMirror.Put(rules.Ref{Kind: rules.KindSecret, Namespace: c.Key.Namespace, Name: name}, c.Key.Name, isNew)
			}
		}
	}
	s.accounts.mu.Unlock()
	if !c.Initial {
		s.tell(func(l Listener) { l.AccountChanged(accountRef(c.Key.Namespace, c.Key.Name)) })
	}
}

// WatchesAccounts reports whether pull secrets are attached.
func (s *Store) WatchesAccounts() bool { return s.accounts.watchers != nil }

// Account implements plan.Accounts.
func (s *Store) Account(ref rules.Ref) (account *plan.Account) {
	if w := s.accounts.watchers.of(ref.Namespace); w != nil {
		account, _ = w.Get(keyOf(ref))
	}
	return account
}

// AllAccounts lists them in order.
func (s *Store) AllAccounts() (refs []rules.Ref) {
	for _, w := range s.accounts.watchers {
		for _, account := range w.Values() {
			refs = append(refs, account.Ref)
		}
	}
	return rules.SortRefs(refs)
}

// AccountsWith lists, in order, those to which the mirror has been attached.
func (s *Store) AccountsWith(mirror rules.Ref) []string {
	s.accounts.mu.RLock()
	defer s.accounts.mu.RUnlock()
	return slices.Sorted(s.accounts.byMirror.Members(mirror))
}

// AccountsConcerning lists those to which the mirror has been attached, or may have to be.
func (s *Store) AccountsConcerning(mirror rules.Ref) (refs []rules.Ref) {
	if !s.WatchesAccounts() || mirror.Kind != rules.KindSecret {
		return nil
	}
	names := s.AccountsWith(mirror)
	if slices.Contains(s.PullSecretNames(), mirror.Name) {
		s.accounts.mu.RLock()
		names = s.accounts.byNamespace.List(mirror.Namespace)
		s.accounts.mu.RUnlock()
	}
	for _, name := range names {
		refs = append(refs, accountRef(mirror.Namespace, name))
	}
	return refs
}

// accountPatch is a JSON merge patch, in which null removes.
type accountPatch struct {
	Metadata struct {
		ResourceVersion string                       `json:"resourceVersion"`
		Annotations     map[rules.Annotation]*string `json:"annotations"`
	} `json:"metadata"`
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets"`
}

// PatchAccount sets the pull secrets, and the record of them, on that version of the account. It must follow a Reserve.
func (s *Store) PatchAccount(ctx context.Context, a *plan.Account) error {
	var patch accountPatch
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = a.Version, map[rules.Annotation]*string{rules.ReflectedPullSecrets: nil}
	if len(a.Attached) > 0 {
		patch.Metadata.Annotations[rules.ReflectedPullSecrets] = new(strings.Join(a.Attached, ","))
	}
	for _, name := range a.PullSecrets {
		patch.ImagePullSecrets = append(patch.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return s.exchangeAccount(ctx, "patch", a.Ref, func(c rest.Interface) *rest.Request {
		return c.Patch(types.MergePatchType).Param("fieldManager", FieldManager).Body(body)
	})
}

// exchangeAccount makes a request about an account, and puts the answer into the cache.
func (s *Store) exchangeAccount(ctx context.Context, verb string, ref rules.Ref, build builder) error {
	inflight, request := s.accounts.watchers.of(ref.Namespace).Begin(keyOf(ref)), kube.Request{Verb: verb, Resource: ref.Kind.Resource(), Name: ref.Name}
	defer inflight.Close()
	result, err := s.resources[rules.KindSecret].send(ctx, request, func(c rest.Interface) *rest.Request { return build(c).Namespace(ref.Namespace).Name(ref.Name) })
	switch account := shrinkAccount(result); {
	case kube.ClassOf(err) == kube.NotFound:
		inflight.Gone()
		return nil
	case err != nil:
		return err
	case account == nil || account.Ref != ref:
		return request.Explain(kube.ErrWrongAnswer)
	default:
		inflight.Found(account.Version, account)
		return nil
	}
}
