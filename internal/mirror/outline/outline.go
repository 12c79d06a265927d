// Package outline describes content without keeping any of its values: which keys it has, and
// which of them hold a working certificate, private key or registry login.
//
// An outline is all that the caches keep of a mirror's content.
package outline

import (
	"runtime"
	"sync"
	"weak"

	"github.com/reflector/reflector/internal/mirror/scan"
	"github.com/reflector/reflector/internal/object"
)

// Outline is shared by all objects with equal content, and is never changed.
type Outline struct {
	// Content holds no value.
	*object.Content
	credentials map[string]credential
}

// Of returns the outline of a body that has its Content. public is set for a ConfigMap that mirrors a Secret.
func Of(body *object.Body, public bool) *Outline {
	id := identity{digest: body.Digest, secret: body.Type != "", public: public}
	if known := live.get(id); known != nil {
		return known
	}
	o := &Outline{Content: body.Content.WithoutValues(), credentials: map[string]credential{}}
	for _, key := range body.Content.Keys() {
		value := body.Content.Value(key)
		var found credential
		if id.secret || public {
			found = inspect(value)
		}
		found.leafEnd = LeafEnd(value)
		found.private = public && scan.HoldsPrivateKey(value)
		if found != (credential{}) {
			o.credentials[key] = found
		}
	}
	if !body.Content.LacksValues() {
		live.put(id, o)
	}
	return o
}

// identity is all that an outline depends on.
type identity struct {
	digest         object.Digest
	secret, public bool
}

// live has the outlines that are in use, so that a private key is parsed once, however many mirrors hold it.
var live = pool{outlines: map[identity]weak.Pointer[Outline]{}}

type pool struct {
	mu       sync.Mutex
	outlines map[identity]weak.Pointer[Outline]
}

func (p *pool) get(id identity) *Outline {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outlines[id].Value()
}

func (p *pool) put(id identity, o *Outline) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outlines[id] = weak.Make(o)
	runtime.AddCleanup(o, p.forget, id)
}

func (p *pool) forget(id identity) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.outlines[id].Value() == nil {
		delete(p.outlines, id)
	}
}
