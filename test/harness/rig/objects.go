package rig

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

func (r *Rig) request(verb, namespace string) *rest.Request {
	request := r.Client.CoreV1().RESTClient().Verb(verb).UseProtobufAsDefault().NamespaceIfScoped(namespace,
		namespace != "").Resource(r.Kind.Resource())
	if r.dryRun && verb != "GET" {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return request
}

func (r *Rig) named(verb, key string) *rest.Request {
	namespace, name, _ := strings.Cut(key, "/")
	return r.request(verb, namespace).Name(name)
}

func (r *Rig) send(request *rest.Request) (*Object, error) {
	result, err := request.Do(r.Ctx()).Get()
	return FromAPI(result), err
}

// TryCreate makes "namespace/name".
func (r *Rig) TryCreate(key string, edits ...Edit) (*Object, error) {
	o := build(key, edits)
	return r.send(r.request("POST", o.Namespace).Body(o.API(r.Kind)))
}

// Create is TryCreate that must succeed.
func (r *Rig) Create(key string, edits ...Edit) *Object {
	r.T.Helper()
	o, err := r.TryCreate(key, edits...)
	r.Must(err)
	return o
}

// CreateAs is TryCreate by a field manager.
func (r *Rig) CreateAs(manager, key string, edits ...Edit) error {
	o := build(key, edits)
	return r.request("POST", o.Namespace).Param("fieldManager", manager).Body(o.API(r.Kind)).Do(r.Ctx()).Error()
}

// Get returns nil for an object that does not exist.
func (r *Rig) Get(key string) *Object {
	r.T.Helper()
	o, err := r.send(r.named("GET", key))
	r.Must(ignoreNotFound(err))
	return o
}

// Update writes the object back, with the edits.
func (r *Rig) Update(o *Object, edits ...Edit) (*Object, error) {
	o.apply(edits)
	return r.send(r.named("PUT", o.Key()).Body(o.API(r.Kind)))
}

// TryChange edits an object, however often the controller gets in between.
func (r *Rig) TryChange(key string, edits ...Edit) (*Object, error) {
	for {
		o, err := r.send(r.named("GET", key))
		if err == nil {
			o, err = r.Update(o, edits...)
		}
		if !apierrors.IsConflict(err) {
			return o, err
		}
	}
}

// Change is TryChange that must succeed.
func (r *Rig) Change(key string, edits ...Edit) *Object {
	r.T.Helper()
	o, err := r.TryChange(key, edits...)
	r.Must(err)
	return o
}

// Apply makes a server-side apply as the manager.
func (r *Rig) Apply(manager string, force bool, key string, edits ...Edit) error {
	body, err := json.Marshal(build(key, edits).API(r.Kind))
	if err != nil {
		return err
	}
	return r.named("PATCH", key).SetHeader("Content-Type", string(types.ApplyPatchType)).
		Param("fieldManager", manager).Param("force", fmt.Sprint(force)).Body(body).Do(r.Ctx()).Error()
}

// TryDelete deletes an object.
func (r *Rig) TryDelete(key string) error { return r.named("DELETE", key).Do(r.Ctx()).Error() }

// Delete deletes an object, if it exists.
func (r *Rig) Delete(key string) {
	r.T.Helper()
	r.Must(ignoreNotFound(r.TryDelete(key)))
}

// DeleteVersion deletes the object, unless it has changed or gone since it was read.
func (r *Rig) DeleteVersion(o *Object) {
	r.T.Helper()
	err := r.named("DELETE", o.Key()).Body(metav1.NewRVDeletionPrecondition(o.ResourceVersion)).Do(r.Ctx()).Error()
	if !apierrors.IsConflict(err) {
		r.Must(ignoreNotFound(err))
	}
}

// Purge deletes an object in spite of its finalizers.
func (r *Rig) Purge(key string) {
	r.T.Helper()
	if left, err := r.send(r.named("DELETE", key)); err != nil || left == nil {
		r.Must(ignoreNotFound(err))
		return
	}
	_, err := r.TryChange(key, Finalizers())
	r.Must(ignoreNotFound(err))
}

// List returns every object but the API server's own.
func (r *Rig) List() []*Object {
	r.T.Helper()
	return r.list(
		"metadata.name!=extension-apiserver-authentication,metadata.name!=kube-apiserver-legacy-service-account-token-tracking")
}

// Named returns the objects of one name, in any namespace.
func (r *Rig) Named(name string) []*Object {
	r.T.Helper()
	return r.list("metadata.name=" + name)
}

func (r *Rig) list(fieldSelector string) (objects []*Object) {
	r.T.Helper()
	list, err := r.request("GET", "").Param("fieldSelector", fieldSelector).Do(r.Ctx()).Get()
	r.Must(err)
	r.Must(meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, FromAPI(item))
		return nil
	}))
	return objects
}

// AwaitThat waits until the object exists and passes the test.
func (r *Rig) AwaitThat(key string, holds func(*Object) bool) (o *Object) {
	r.T.Helper()
	r.Eventually(func() error {
		o = r.Get(key)
		if o == nil || !holds(o) {
			return fmt.Errorf("%s is %+v", key, o)
		}
		return nil
	})
	return o
}

// AwaitData waits until the object holds exactly that data.
func (r *Rig) AwaitData(key string, data Data) *Object {
	r.T.Helper()
	return r.AwaitThat(key, func(o *Object) bool { return maps.Equal(o.Data, data) })
}

// Await is AwaitData for a Value.
func (r *Rig) Await(key, value string) *Object {
	r.T.Helper()
	return r.AwaitData(key, Data{"value": value})
}

// AwaitGone waits until the object does not exist.
func (r *Rig) AwaitGone(key string) {
	r.T.Helper()
	r.Until(key+" is gone", func() bool { return r.Get(key) == nil })
}

// AwaitCopies waits until the mirrors called name are in exactly these namespaces, and hold the value.
func (r *Rig) AwaitCopies(name, value string, namespaces ...string) time.Duration {
	r.T.Helper()
	want := slices.Sorted(slices.Values(namespaces))
	return r.Eventually(func() error {
		var have []string
		for _, o := range r.Named(name) {
			if o.Annotation("reflects") == "" && o.Annotation("reflected-from") == "" {
				continue
			}
			have = append(have, o.Namespace)
			if o.Value() != value {
				return fmt.Errorf("%s holds %.40q", o.Key(), o.Value())
			}
		}
		slices.Sort(have)
		if !slices.Equal(have, want) {
			return fmt.Errorf("%s is in %d namespaces: %.200s", name, len(have), fmt.Sprint(have))
		}
		return nil
	})
}

// Untouched fails if the object has changed since it was read.
func (r *Rig) Untouched(before *Object) {
	r.T.Helper()
	now := r.Get(before.Key())
	require.NotNil(r.T, now, "%s was deleted", before.Key())
	require.Equal(r.T, before.ResourceVersion, now.ResourceVersion, "%s was written", before.Key())
}

// Absent fails if the object exists.
func (r *Rig) Absent(key string) {
	r.T.Helper()
	require.Nil(r.T, r.Get(key), "%s exists", key)
}
