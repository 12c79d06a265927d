package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

func page(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(cluster.Root(), name))
	require.NoError(t, err)
	return string(text)
}

// recipe is a manifest, or one of an operator that makes a Secret from a template.
type recipe struct {
	metav1.PartialObjectMetadata
	Spec struct {
		Template *metav1.PartialObjectMetadata
		Target   struct{ Template *metav1.PartialObjectMetadata }
	}
}

func applyRecipes(t *testing.T, r *Rig) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").
		FindAllStringSubmatch(page(t, "docs/recipes.md"), -1) {
		for document := range strings.SplitSeq(block[1], "\n---\n") {
			var o recipe
			require.NoError(t, yaml.Unmarshal([]byte(document), &o))
			if kind := Kind(o.Kind); kind == Secret || kind == ConfigMap {
				r.Must(r.Client.CoreV1().RESTClient().Patch(types.ApplyPatchType).Namespace(o.Namespace).Resource(kind.Resource()).
					Name(o.Name).
					Param("fieldManager", "helm").Body([]byte(document)).Do(t.Context()).Error())
			}
			for _, template := range []*metav1.PartialObjectMetadata{o.Spec.Template, o.Spec.Target.Template} {
				if template != nil {
					r.Must(r.Apply("operator", false, o.Namespace+"/"+o.Name, Value("made"), func(made *Object) {
						made.Annotations = template.Annotations
					}))
				}
			}
		}
	}
}

func TestRecipesWork(t *testing.T) {
	r := dedicated(t)
	r.Role = LeastRole().WithAccounts()
	r.CreateServiceAccount("ops/default")
	r.Namespaces("argocd", "flux-system")
	r.Relabel("app", "tenant=true")
	c := r.Start(attach)
	applyRecipes(t, r)
	arrived := func(r *Rig, key string) *Object {
		return r.AwaitThat(key, func(o *Object) bool { return len(o.Data) > 0 })
	}

	assert.EqualValues(t, "kubernetes.io/dockerconfigjson", arrived(r, "ops/registry").Type)
	r.AwaitPullSecrets("ops/default", "registry")
	r.As(ConfigMap).AwaitData("app/backend-ca", Data{"ca.crt": "…"})
	r.AwaitData("app/internal-ca", Data{"ca.crt": "…"})
	r.As(ConfigMap).AwaitData("app/trust", Data{"ca-certificates.crt": "…"})
	assert.Equal(t, Data{"argocd.argoproj.io/secret-type": "repository"}, arrived(r, "argocd/git").Labels)
	assert.Equal(t, Data{"reconcile.fluxcd.io/watch": "Enabled"},
		arrived(r.As(ConfigMap), "flux-system/cluster-settings").Labels)
	assert.Equal(t, "true", arrived(r, "app/db").Annotations["reloader.stakater.com/match"])
	r.AwaitData("app/database", Data{"DB_PASSWORD": "example"})
	r.Await("app/api-key", "made")
	r.Await("app/smtp", "made")

	applyRecipes(t, r) // As an upgrade would, with no conflict.
	c.Settle()
	r.Absent("kube-system/registry")
	status := c.Run("status", attach)
	assert.Zero(t, status.Status, status.Stdout)
	assert.Contains(t, status.Stdout, " 0 problems")
}
