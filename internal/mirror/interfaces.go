package mirror

import (
	"context"
	"time"

	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/object"
)

// This file has what a run needs of the packages below it. Unit tests put stand-ins behind these.

// Store makes the requests about one cluster's objects. The package store documents each method.
type Store interface {
	Read(context.Context, plan.Read) (plan.ReadResult, error)
	Reserve(ctx context.Context, kind object.Kind, size int) (release func(), err error)
	Complete(ctx context.Context, o *plan.Object, donor object.Ref) error
	TryCreate(context.Context, *plan.Object) error
	Create(context.Context, *plan.Object) (stored *object.Body, err error)
	Update(context.Context, *plan.Object) (stored *object.Body, err error)
	Delete(context.Context, *plan.Object) error
}

// Cluster is the cluster whose mirrors a run keeps in step. The package clusters documents each method.
type Cluster interface {
	Store
	Name() string
	Kinds() []object.Kind
	World() plan.World
	Synced() bool

	Listen(clusters.Listener) (stop func())
	HasMirrors(source object.Ref) bool
	IsAutoMirrorName(object.Ref) bool
	NamesIn(namespace string) []object.Ref
	ObjectsToCheckIn(namespace string) []object.Ref
	Prefetch(ctx context.Context, source object.Ref) error
	UnloadIfUnused(source object.Ref)
}

// Accounts is the hub's ServiceAccounts. The package store documents each method.
type Accounts interface {
	pullsecret.Accounts
	All() []object.Ref
	In(namespace string) []object.Ref
	Concerning(mirror object.Ref) []object.Ref
	Patch(context.Context, *pullsecret.Account) error
	Refresh(context.Context, object.Ref) error
}

// Reporter hears what a run does, and answers nothing. The package report documents each method.
type Reporter interface {
	Changed(cluster string, source object.Ref)
	Checked(source object.Ref)
	Queued(cluster string, cause object.Ref, mirrors []object.Ref)
	Count(written object.Ref, operation plan.Action, err error)
	Wrote(d plan.Decision, began time.Time)
	Patched(account plan.Status)
	Record(ref object.Ref, statuses []plan.Status)
	Retrying(object.Ref)
	Decided(plan.Decision)
}
