package adopt

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/pager"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// inventory is what a conversion needs to know of the cluster.
type inventory struct {
	// objects has those with an old tool's annotations or labels, and what their stubs name. names has every Secret and ConfigMap.
	objects map[rules.Ref]*object
	names   sets.Set[rules.Ref]
	// unmirrored are the Roles, RoleBindings and ServiceAccounts with such annotations.
	unmirrored []rules.Ref
	// namespaces are in order.
	namespaces []*rules.Namespace

	running []string
	flags   oldFlags
}

// object is a Secret or a ConfigMap.
type object struct {
	rules.Ref
	UID                 types.UID
	Version             string
	Labels, Annotations map[string]string
	Type                corev1.SecretType
	Immutable           bool
	// Digests has a hash of the value of each key.
	Digests map[string]plan.Digest
}

func (o *object) has(key string) bool {
	_, has := o.Annotations[key]
	return has
}

func (o *object) hasKey(key string) bool {
	_, has := o.Digests[key]
	return has
}

// present returns those of the keys that the object has, or nil.
func (o *object) present(keys ...string) (found []string) {
	for _, key := range keys {
		if o.has(key) {
			found = append(found, key)
		}
	}
	return found
}

func (o *object) pushes() bool { return o.present(replicateTo, replicateToMatching, kubedSync) != nil }

func (o *object) replicatedKeys() []string {
	return strings.FieldsFunc(o.Annotations[replicatedKeys], func(r rune) bool { return r == ',' })
}

// pulls returns what replicate-from names. kubernetes-replicator trims nothing, and takes no bare name.
func (o *object) pulls() (_ rules.Ref, valid bool) {
	namespace, name, _ := strings.Cut(o.Annotations[replicateFrom], "/")
	return o.At(namespace, name), validation.IsDNS1123Label(namespace) == nil && validation.IsDNS1123Subdomain(name) == nil && o.At(namespace, name) != o.Ref
}

func (o *object) kubedSource() rules.Ref {
	return o.At(o.Labels[kubedOrigin+".namespace"], o.Labels[kubedOrigin+".name"])
}

// isKubedCopy is false for a source that has marks which name itself.
func (o *object) isKubedCopy() bool { return o.kubedSource().Name != "" && o.kubedSource() != o.Ref }

func (in *inventory) namespace(name string) *rules.Namespace {
	if i, found := slices.BinarySearchFunc(in.namespaces, name, func(ns *rules.Namespace, name string) int { return strings.Compare(ns.Name, name) }); found {
		return in.namespaces[i]
	}
	return &rules.Namespace{Name: name, Terminating: true}
}

// Cluster is the one to convert.
type Cluster struct {
	store    *store.Store
	conn     *kube.Conn
	metadata metadata.Interface
	// Warnings say what could not be looked at.
	Warnings []string
}

// Open sends no request.
func Open(cluster *kube.Cluster, s *store.Store) (c *Cluster, err error) {
	c = &Cluster{store: s}
	c.metadata, c.conn, err = kube.Dial(cluster, metadata.NewForConfigAndClient)
	return c, err
}

// Plan reads the cluster, and works out the conversion.
func (c *Cluster) Plan(ctx context.Context) (*Plan, error) {
	in := &inventory{objects: map[rules.Ref]*object{}, names: sets.New[rules.Ref]()}
	if err := c.eachMetadata(ctx, resourceOf(rules.KindNamespace), func(meta *metav1.ObjectMeta) {
		in.namespaces = append(in.namespaces, store.DescribeNamespace(&store.Whole{Meta: meta}, rules.Scope{}))
	}); err != nil {
		return nil, err
	}
	slices.SortFunc(in.namespaces, func(a, b *rules.Namespace) int { return strings.Compare(a.Name, b.Name) })
	for _, kind := range c.store.Kinds() {
		if err := c.addObjects(ctx, in, kind); err != nil {
			return nil, err
		}
	}
	for _, kind := range []rules.Kind{"Role", "RoleBinding", rules.KindServiceAccount} {
		c.mayFail(c.eachMetadata(ctx, resourceOf(kind), func(meta *metav1.ObjectMeta) {
			if rules.PeerTool(meta.Annotations) != "" {
				in.unmirrored = append(in.unmirrored, rules.Ref{Kind: kind, Namespace: meta.Namespace, Name: meta.Name})
			}
		}), "those that an old tool kept in step are not listed")
	}
	if err := c.addControllers(ctx, in); err != nil {
		return nil, err
	}
	return convert(in, c.store.Scope().Declared), nil
}

func (c *Cluster) mayFail(err error, consequence string) {
	if err != nil {
		c.Warnings = append(c.Warnings, err.Error()+"; so "+consequence)
	}
}

func (c *Cluster) addObjects(ctx context.Context, in *inventory, kind rules.Kind) error {
	var wanted []rules.Ref
	err := c.eachMetadata(ctx, resourceOf(kind), func(meta *metav1.ObjectMeta) {
		o := object{Ref: rules.Ref{Kind: kind, Namespace: meta.Namespace, Name: meta.Name}, Labels: meta.Labels, Annotations: meta.Annotations}
		if in.names.Insert(o.Ref); rules.PeerTool(o.Annotations) != "" || o.isKubedCopy() {
			wanted = append(wanted, o.Ref)
		}
		if source, valid := o.pulls(); valid {
			wanted = append(wanted, source)
		}
	})
	for _, ref := range rules.SortRefs(wanted) {
		var whole *store.Whole
		if err != nil {
			break
		}
		if whole, err = c.store.GetWhole(ctx, ref); whole != nil {
			in.objects[ref] = describe(ref, whole)
		}
	}
	return err
}

func describe(ref rules.Ref, whole *store.Whole) *object {
	o := &object{
		Ref: ref, UID: whole.Meta.UID, Version: whole.Meta.ResourceVersion, Labels: whole.Meta.Labels, Annotations: whole.Meta.Annotations,
		Type: whole.Body.Type, Immutable: whole.Body.Immutable, Digests: map[string]plan.Digest{},
	}
	for _, key := range whole.Body.Content.Keys() {
		o.Digests[key] = whole.Body.Content.Sum(key)
	}
	return o
}

func resourceOf(kind rules.Kind) schema.GroupVersionResource {
	if strings.HasPrefix(string(kind), "Role") {
		return rbacv1.SchemeGroupVersion.WithResource(kind.Resource())
	}
	return corev1.SchemeGroupVersion.WithResource(kind.Resource())
}

func (c *Cluster) eachMetadata(ctx context.Context, resource schema.GroupVersionResource, visit func(*metav1.ObjectMeta)) error {
	return eachItem(ctx, c.conn, resource.Resource, c.metadata.Resource(resource).List, func(o *metav1.PartialObjectMetadata) { visit(&o.ObjectMeta) })
}

// eachItem lists in pages.
func eachItem[List, Item runtime.Object](ctx context.Context, conn *kube.Conn, resource string, list func(context.Context, metav1.ListOptions) (List, error), visit func(Item)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return kube.Call(ctx, conn, kube.Request{Verb: "list", Resource: resource}, func(ctx context.Context) (List, error) { return list(ctx, options) })
	})
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(o runtime.Object) error {
		if item, ok := o.(Item); ok {
			visit(item)
		}
		return nil
	})
}
