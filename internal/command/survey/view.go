// Package survey asks the planner about many mirrors at once, for the subcommands that read a cluster.
package survey

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/object"
)

// View is a subcommand's caches of the hub and the other clusters.
type View struct {
	*clusters.Set
	// Server is the hub's.
	Server *kube.Cluster

	mu    sync.Mutex
	peers map[object.Ref]string
}

// Open lists the other clusters. The hub is not listed yet, as a user may have no right to that.
func Open(ctx context.Context, options *app.Options) (*View, error) {
	v := &View{peers: map[object.Ref]string{}}
	a, err := app.New(options, app.Use{Log: slog.New(slog.DiscardHandler), ReadOnly: true, OnAnnotations: v.notePeer})
	if err != nil {
		return nil, err
	}
	v.Set = a.Clusters
	v.Server = a.Hub
	v.ListOthers(ctx)
	return v, nil
}

// ListHub fills the hub's caches.
func (v *View) ListHub(ctx context.Context) error { return RetryIfBusy(ctx, v.Hub.List) }

func (v *View) notePeer(ref object.Ref, annotations map[string]string) {
	if tool := annotation.PeerTool(annotations); tool != "" {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.peers[ref] = tool
	}
}

// Peers names, for each of the hub's objects that has annotations of another controller, that controller.
func (v *View) Peers() map[object.Ref]string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.peers)
}

// NotLookedAt has lines about what the view lacks. source, unless it is zero, is the only one of interest.
func (v *View) NotLookedAt(source object.Ref) (lines []string) {
	unreached := v.Unreached()
	for _, name := range slices.Sorted(maps.Keys(unreached)) {
		lines = append(lines, "did not look everywhere, as "+unreached[name])
	}
	for _, cluster := range v.All() {
		if unlisted := cluster.UnlistedUsers(); len(unlisted) > 0 {
			lines = append(lines, "no right to list "+strings.Join(unlisted, ", ")+
				", so a mirror that seems due for deletion may be in use, and stay")
		}
	}
	named := sets.New[string]()
	for _, o := range v.Hub.Sources() {
		if source.IsZero() || o.Ref == source {
			named.Insert(o.Rules.Source.Clusters()...)
		}
	}
	if v.Contexts() == nil && named.Len() > 0 {
		names := display.Printable(strings.Join(sets.List(named), ", "))
		lines = append(lines, "did not look at other clusters ("+names+"); give --clusters-kubeconfig for that")
	}
	return lines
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
