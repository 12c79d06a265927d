package kube

import (
	"context"
	"errors"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// ErrWrongCluster means that a connection has reached another cluster than the one that was pinned.
var ErrWrongCluster = errors.New("its address now leads to another cluster, whose kube-system has another UID")

var errNoKubeSystem = errors.New("the cluster shows no namespace kube-system, by which to tell it from others")

// identity is which cluster an address must lead to.
// A cluster is known by the UID of kube-system, which lasts as long as it does.
type identity struct {
	mu sync.Mutex
	// pinned is empty while any cluster will do.
	pinned types.UID
	// lastSeen is what the last check found, on any connection.
	lastSeen types.UID
}

// Pin makes a Remote cluster refuse each connection that leads to a cluster with another ID.
func (c *Cluster) Pin(id types.UID) {
	c.identity.mu.Lock()
	defer c.identity.mu.Unlock()
	c.identity.pinned = id
}

// Misrouted reports whether the last connection that was checked led to another cluster than the pinned one.
func (c *Cluster) Misrouted() bool { return c.identity.misrouted() }

func (i *identity) misrouted() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.pinned != "" && i.lastSeen != "" && i.lastSeen != i.pinned
}

func (i *identity) accepts(id types.UID) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.pinned == "" || i.pinned == id
}

func (i *identity) saw(id types.UID) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.lastSeen = id
}

// ID returns the UID of kube-system. A Remote cluster is asked each time, on a new connection, and any other only once.
func (c *Cluster) ID(ctx context.Context) (types.UID, error) {
	if id := c.ownID.Load(); id != nil {
		return *id, nil
	}
	client, conn, err := dial(c, metadata.NewForConfigAndClient)
	if err != nil {
		return "", err
	}
	defer conn.Redial()
	id, err := Call(ctx, conn, identityRequest, func(ctx context.Context) (types.UID, error) {
		return readID(ctx, client)
	})
	if err == nil && c.identity == nil {
		c.ownID.Store(&id)
	}
	return id, err
}

// idThrough is ID on a connection that is already there.
func (c *Cluster) idThrough(ctx context.Context, transport http.RoundTripper) (types.UID, error) {
	client, err := metadata.NewForConfigAndClient(rest.CopyConfig(c.config), c.httpClient(transport))
	if err != nil {
		return "", err
	}
	return readID(ctx, client)
}

var identityRequest = Request{Verb: "list", Resource: "namespaces"}

// readID lists by name, as the role may have no right to get a Namespace.
func readID(ctx context.Context, client metadata.Interface) (types.UID, error) {
	namespaces := client.Resource(corev1.SchemeGroupVersion.WithResource(identityRequest.Resource))
	list, err := namespaces.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + metav1.NamespaceSystem})
	if err != nil {
		return "", err
	}
	if len(list.Items) != 1 || list.Items[0].UID == "" {
		return "", errNoKubeSystem
	}
	return list.Items[0].UID, nil
}
