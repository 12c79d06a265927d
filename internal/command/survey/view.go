// Package survey asks the planner about many mirrors at once, for the subcommands that read a cluster.
package survey

import (
	"context"
	"log/slog"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/kubectl"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/object"
)

// View is a subcommand's caches of the hub and the other clusters.
type View struct {
	*clusters.Set
	// Server is the hub's.
	Server *kube.Cluster
	// HubFlags lead kubectl to that server.
	HubFlags kubectl.HubFlags
	// ShowProgress replaces the one line that a terminal shows while the subcommand works.
	ShowProgress func(line string)

	readingRollout sync.Mutex

	mu    sync.Mutex
	peers map[object.Ref]string
	// withOrigin has each object that has been seen with reflected-origin.
	withOrigin sets.Set[object.Ref]
	// eventsUnlisted is set once Failures has failed to list Events.
	eventsUnlisted error
}

// Open lists the other clusters. The hub is not listed yet, as a user may have no right to that.
func Open(ctx context.Context, options *app.Options, beyondWatched bool) (*View, error) {
	v := &View{peers: map[object.Ref]string{}, withOrigin: sets.New[object.Ref](), ShowProgress: func(string) {}}
	a, err := app.New(options, app.Use{
		Log:           slog.New(slog.DiscardHandler),
		ReadOnly:      true,
		BeyondWatched: beyondWatched,
		OnAnnotations: v.noteAnnotations,
	})
	if err != nil {
		return nil, err
	}
	v.Set = a.Clusters
	v.Server = a.Hub
	given := options.Cluster.Flags
	v.HubFlags = v.HubFlags.With("kubeconfig", *given.KubeConfig).With("context", *given.Context).
		With("cluster", *given.ClusterName).With("server", *given.APIServer)
	v.ListOthers(ctx)
	return v, nil
}

// ListHub fills the hub's caches.
func (v *View) ListHub(ctx context.Context) error { return RetryIfBusy(ctx, v.Hub.List) }

func (v *View) noteAnnotations(ref object.Ref, annotations map[string]string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if tool := annotation.PeerTool(annotations); tool != "" {
		v.peers[ref] = tool
	}
	if annotation.ReflectedOrigin.In(annotations) != "" {
		v.withOrigin.Insert(ref)
	}
}

// Peers names, for each of the hub's objects that has annotations of another controller, that controller.
func (v *View) Peers() map[object.Ref]string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.peers)
}

// Read returns an object with its Body, if it has annotations meant for Reflector. It is nil if there is none.
func (v *View) Read(ctx context.Context, ref object.Ref) (*plan.Object, error) {
	cluster := v.Named(ref.Cluster)
	cached, _ := cluster.Object(ref)
	if cached == nil || cached.Foreign || cached.Body != nil {
		return cached, nil
	}
	return cluster.Get(ctx, ref)
}

// Accounts is the ServiceAccounts that a subcommand sees.
type Accounts interface {
	pullsecret.Accounts
	All() []object.Ref
}

// Accounts is nil unless pull secrets are attached.
func (v *View) Accounts() Accounts {
	if accounts := v.Hub.Accounts(); accounts != nil {
		return accounts
	}
	return nil
}

// AccountPatches decides about every account, and returns the decisions that have a Patch.
// The mirrors must have been surveyed first. accounts may be nil.
func AccountPatches(w plan.World, accounts Accounts) (patches []pullsecret.Decision) {
	if accounts == nil {
		return nil
	}
	for _, ref := range accounts.All() {
		if d := pullsecret.Decide(w, accounts, ref); d.Patch != nil {
			patches = append(patches, d)
		}
	}
	return patches
}

// AccountChanges is AccountPatches, with a decision for each pull secret that an account gains or loses.
func AccountChanges(w plan.World, accounts Accounts) (changes []pullsecret.Decision) {
	for _, d := range AccountPatches(w, accounts) {
		changes = append(changes, d.PerSource()...)
	}
	return changes
}
