package adopt

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
)

// fieldManager is not the controller's, which takes its own name for a sign that it wrote the data.
const fieldManager = "reflector-adopt"

// patch is a JSON merge patch of an object's metadata, in which null removes.
type patch struct {
	UID             types.UID          `json:"uid"`
	ResourceVersion string             `json:"resourceVersion,omitzero"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
}

// Apply makes the changes in four passes. After any write, a running Reflector would
// delete nothing, and another run would find what it needs to carry on:
//
//  1. Each copy and stub gets reflects, as a direct mirror. That keeps the evidence,
//     which the next pass destroys by changing the source's version.
//  2. Each source gets its new annotations.
//  3. Each copy becomes automatic, and loses the old marks.
//  4. Each source loses its old annotations. Before pass 3, that would have a kubed that restarts delete the copies.
func (c *Cluster) Apply(ctx context.Context, p *Plan) error {
	touched := map[object.Ref]bool{}
	for pass := range 4 {
		for _, change := range p.Changes {
			if ofSources, adding := pass%2 == 1, pass < 2; ofSources == (change.Role == Source) {
				if err := c.send(ctx, change, change.patch(adding), touched); err != nil {
					return fmt.Errorf("%s: %w; nothing is lost, so run it again", change.Ref, err)
				}
			}
		}
	}
	p.Applied = true
	return nil
}

func (c *Change) patch(adding bool) patch {
	p := patch{UID: c.object.UID, Annotations: map[string]*string{}, Labels: map[string]*string{}}
	for _, key := range c.Remove {
		// A copy must lose at once any annotation that would make it a source.
		if annotation.MeantForUs(key) == adding {
			p.Annotations[key] = nil
		}
	}
	if !adding {
		for _, key := range c.RemoveLabels {
			p.Labels[key] = nil
		}
		if c.Role == Automatic {
			p.Annotations[string(annotation.AutoReflects)] = new("True")
		}
		return p
	}
	for a, value := range c.Set {
		p.Annotations[string(a)] = &value
	}
	if !c.inGit() {
		p.Annotations[string(annotation.AutoReflects)] = new("False")
	}
	// By this, reflector wait knows that it has had the data.
	if !c.inGit() || c.Role == Stub && c.object.has(replicatedVersion) {
		p.Annotations[string(annotation.ReflectedAt)] = new(time.Now().UTC().Format(time.RFC3339))
		if c.Role != Automatic {
			p.Annotations[string(annotation.ReflectedData)] = new(strings.Join(c.copiedKeys(), ","))
		}
	}
	return p
}

// copiedKeys lists the keys that the old tool wrote. Reflector may take those back, and no others.
func (c *Change) copiedKeys() []string {
	own := strings.Split(c.Set[annotation.OwnKeys], ",")
	return sets.List(sets.KeySet(c.object.Digests).Delete(own...))
}

// send makes the first patch of an object only to the version that was judged.
// After that, a running Reflector may write it too.
func (c *Cluster) send(ctx context.Context, change *Change, p patch, touched map[object.Ref]bool) error {
	if !touched[change.Ref] {
		p.ResourceVersion = change.object.Version
		touched[change.Ref] = true
	}
	body, err := json.Marshal(map[string]patch{"metadata": p})
	if err != nil {
		return err
	}
	request := kube.Request{Verb: "patch", Resource: change.Kind.Resource(), Name: change.Name}
	_, err = kube.Call(ctx, c.conn, request, func(ctx context.Context) (*metav1.PartialObjectMetadata, error) {
		client := c.metadata.Resource(resourceOf(change.Kind)).Namespace(change.Namespace)
		return client.Patch(ctx, change.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager})
	})
	return err
}
