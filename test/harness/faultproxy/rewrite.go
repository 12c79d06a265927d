package faultproxy

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// This file has the proxies that send a request elsewhere, or change it.

func (p *Proxy) setRewrite(rewrite func(*http.Request)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rewrite = rewrite
}

// Scatter sends each request to any of the API servers, given as host and port.
func (p *Proxy) Scatter(servers ...string) {
	p.setRewrite(func(r *http.Request) { r.URL.Host = servers[rand.N(len(servers))] })
}

// SliceLabel is on each Namespace of a slice, and on all that is created through the slice's proxy.
const SliceLabel = "example.com/slice"

// Slice makes a part of a cluster look like a cluster of its own. Lists and watches show
// only what has SliceLabel with that name, and the Namespace of that name stands in for kube-system.
func (p *Proxy) Slice(name string) {
	p.setRewrite(func(r *http.Request) {
		query := r.URL.Query()
		selector := query.Get("fieldSelector")
		switch {
		case r.Method == http.MethodPost:
			addLabel(r, SliceLabel, name)
		case r.Method != http.MethodGet:
		case selector == "metadata.name="+metav1.NamespaceSystem:
			query.Set("fieldSelector", "metadata.name="+name)
		case !strings.Contains(r.URL.Path, "/namespaces/"):
			query.Set("labelSelector", strings.TrimPrefix(query.Get("labelSelector")+","+SliceLabel+"="+name, ","))
		}
		r.URL.RawQuery = query.Encode()
	})
}

// addLabel takes a request to create an object in protobuf. The server refuses a body that could not be decoded.
func addLabel(r *http.Request, key, value string) {
	codec := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	sent, _ := io.ReadAll(r.Body)
	decoded, _, _ := codec.Decode(sent, nil, nil)
	var body bytes.Buffer
	if object, ok := decoded.(metav1.Object); ok {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{key: value}))
		_ = codec.Encode(decoded, &body)
	}
	r.ContentLength = int64(body.Len())
	r.Body = io.NopCloser(&body)
}
