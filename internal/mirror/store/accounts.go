package store

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/watch"
)

// Accounts is the cache of ServiceAccounts, with its index and its requests. It is a pullsecret.Accounts.
type Accounts struct {
	store    *Store
	watchers watchersByNamespace[pullsecret.Account]

	mu sync.RWMutex
	// byNamespace has the names of all accounts, and byMirror the names of the accounts that a mirror is attached to.
	byNamespace group.Sets[string, string]
	byMirror    group.Sets[object.Ref, string]
}

// Accounts is nil unless pull secrets are attached.
func (s *Store) Accounts() *Accounts { return s.accounts }

func (s *Store) watchAccounts() (err error) {
	a := &Accounts{store: s}
	s.accounts = a
	watched := s.Scope().Watched
	a.watchers, err = watchEachNamespace(watched, func(namespace string) (*watch.Watcher[pullsecret.Account], error) {
		client, conn, err := kube.Dial(s.cluster, corev1client.NewForConfigAndClient)
		if err != nil {
			return nil, err
		}
		return addWatcher(s, watch.Source[pullsecret.Account]{
			Resource:  object.KindServiceAccount.Resource(),
			Namespace: namespace,
			Optional:  s.config.ReadOnly,
			Conn:      conn,
			Watch:     client.ServiceAccounts(namespace).Watch,
			List: func(ctx context.Context, namespace string, options metav1.ListOptions) (watch.List, error) {
				return client.ServiceAccounts(namespace).List(ctx, options)
			},
			Shrink:   shrinkAccount,
			OnChange: a.changed,
			OnList:   func(bool) { s.tellRelisted(object.KindServiceAccount, namespace) },
		}), nil
	})
	return err
}

func accountRef(namespace, name string) object.Ref {
	return object.Ref{Kind: object.KindServiceAccount, Namespace: namespace, Name: name}
}

func shrinkAccount(o runtime.Object) *pullsecret.Account {
	sa, ok := o.(*corev1.ServiceAccount)
	if !ok {
		return nil
	}
	account := pullsecret.FromAPI(sa)
	managers := parseManagers(sa.ManagedFields, true)
	account.Appliers, account.BlocksApply = pullSecretOwners(managers)
	others := slices.DeleteFunc(managers, func(m *manager) bool { return m.Manager == FieldManager })
	account.Writer = likeliestWriter(others, pullSecretsField)
	return account
}

func (a *Accounts) changed(c watch.Change[pullsecret.Account]) {
	a.mu.Lock()
	a.index(c.Old, false)
	a.index(c.New, true)
	a.mu.Unlock()
	if c.Initial {
		return
	}
	for _, listener := range a.store.listening() {
		listener.AccountChanged(accountRef(c.Key.Namespace, c.Key.Name))
	}
}

func (a *Accounts) index(account *pullsecret.Account, add bool) {
	if account == nil {
		return
	}
	ref := account.Ref
	a.byNamespace.Put(ref.Namespace, ref.Name, add)
	for _, name := range account.Attached {
		a.byMirror.Put(object.Ref{Kind: object.KindSecret, Namespace: ref.Namespace, Name: name}, ref.Name, add)
	}
}

// Account implements pullsecret.Accounts.
func (a *Accounts) Account(ref object.Ref) (account *pullsecret.Account) {
	if w := a.watchers.of(ref.Namespace); w != nil {
		account, _ = w.Get(keyOf(ref))
	}
	return account
}

// Denied returns the refusal that hides the accounts from a command, or nil. A nil Accounts has none.
func (a *Accounts) Denied() error {
	if a == nil {
		return nil
	}
	return a.watchers.denied()
}

// PullSecretNames implements pullsecret.Accounts.
func (a *Accounts) PullSecretNames() []string { return a.store.pullSecretNames() }

// All lists the accounts in order.
func (a *Accounts) All() (refs []object.Ref) {
	for _, w := range a.watchers {
		for _, account := range w.Values() {
			refs = append(refs, account.Ref)
		}
	}
	return object.SortRefs(refs)
}

// In lists, in no order, the accounts in a namespace.
func (a *Accounts) In(namespace string) (refs []object.Ref) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for name := range a.byNamespace.Members(namespace) {
		refs = append(refs, accountRef(namespace, name))
	}
	return refs
}

// AttachedTo lists, in order, the names of the accounts to which the mirror has been attached.
func (a *Accounts) AttachedTo(mirror object.Ref) []string {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return slices.Sorted(a.byMirror.Members(mirror))
}

// Concerning lists the accounts to which the mirror has been attached, or may have to be.
func (a *Accounts) Concerning(mirror object.Ref) (refs []object.Ref) {
	if mirror.Kind != object.KindSecret {
		return nil
	}
	if slices.Contains(a.PullSecretNames(), mirror.Name) {
		return a.In(mirror.Namespace)
	}
	for _, name := range a.AttachedTo(mirror) {
		refs = append(refs, accountRef(mirror.Namespace, name))
	}
	return refs
}

// Patch writes the account's pull secrets, and leaves the field to whoever applied it. It must follow a Reserve.
func (a *Accounts) Patch(ctx context.Context, account *pullsecret.Account) error {
	patch, err := account.MergePatch()
	if err != nil {
		return err
	}
	patched, err := a.patch(ctx, account.Ref, patch)
	if patched == nil || account.Appliers == nil && !shrinkAccount(patched).BlocksApply {
		return err
	}
	// No request can both change a field and leave it to its owner, so that takes a second one.
	patch, err = handBackPatch(patched, account.Appliers)
	if err != nil {
		return err
	}
	if err := a.store.awaitLimiter(ctx); err != nil {
		return err
	}
	_, err = a.patch(ctx, account.Ref, patch)
	return err
}

func (a *Accounts) patch(ctx context.Context, ref object.Ref, patch []byte) (*corev1.ServiceAccount, error) {
	return a.exchange(ctx, "patch", ref, func(c rest.Interface) *rest.Request {
		return c.Patch(types.MergePatchType).Param("fieldManager", FieldManager).Body(patch)
	})
}

// Refresh brings the cache's copy of an account up to date.
func (a *Accounts) Refresh(ctx context.Context, ref object.Ref) error {
	if err := a.store.awaitLimiter(ctx); err != nil {
		return err
	}
	_, err := a.exchange(ctx, "get", ref, rest.Interface.Get)
	return err
}

// exchange makes a request about an account, and puts the answer into the cache.
// The answer is nil if there is no such account.
func (a *Accounts) exchange(
	ctx context.Context, verb string, ref object.Ref, build builder,
) (answer *corev1.ServiceAccount, _ error) {
	inflight := a.watchers.of(ref.Namespace).Begin(keyOf(ref))
	defer inflight.Close()
	request := kube.Request{Verb: verb, Resource: ref.Kind.Resource(), Name: ref.Name}
	result, err := a.store.resources[object.KindSecret].send(ctx, request, func(c rest.Interface) *rest.Request {
		return build(c).Namespace(ref.Namespace).Name(ref.Name)
	})
	account := shrinkAccount(result)
	switch {
	case kube.ClassOf(err) == kube.NotFound:
		inflight.Gone()
	case err != nil:
		return nil, err
	case account == nil || account.Ref != ref:
		return nil, request.Explain(kube.ErrWrongAnswer)
	default:
		inflight.Found(account.Version, account)
		answer, _ = result.(*corev1.ServiceAccount)
	}
	return answer, nil
}
