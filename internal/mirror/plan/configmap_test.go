package plan_test

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/object"
)

const pemKey = "-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY-----\n"

// Each value of the first Secret names its key, so that any copy of it can be traced.
func TestOnlyPublicKeysReachAConfigMap(t *testing.T) {
	reached := 0
	rapid.Check(t, func(t *rapid.T) {
		copying := Notes{annotation.Allowed: "true", annotation.CopyAnnotations: "true", annotation.CopyLabels: "true"}
		keys := func() string {
			return pick(t, "", "a", "a,b", "a,b,pem,tls.key", "x,b", "x,b", "x", "x", "pem", "a,*", "x,a,b,c")
		}
		mapping := func() string { return pick(t, "", "", "c:x", "tls.key:x", "pem:x", "a:b,b:a", "a:c,c:a") }
		first := Notes{
			annotation.AutoConfigMap:  "public",
			annotation.AutoKeyMapping: mapping(),
			annotation.Keys:           pick(t, "a,b,c,x,pem,tls.key", "a,c,x,tls.key"),
		}
		if consent := keys(); consent != "" {
			first[annotation.ConfigMapKeys] = consent
		}
		source := Secret("vault/db", "", copying, first, Notes{
			"plain":   "of:c",
			"encoded": base64.StdEncoding.EncodeToString([]byte("of:tls.key")),
			"key":     pemKey,
		})
		source.SetBody(object.NewBody(corev1.SecretTypeOpaque, &object.Content{Bytes: map[string][]byte{
			"a":       []byte("of:a"),
			"b":       []byte("of:b\xff"),
			"c":       []byte("of:c"),
			"tls.key": []byte("of:tls.key"),
			"pem":     []byte("of:pem " + pemKey),
		}}))
		w := NewCluster(source,
			Secret("app/relay", "", Direct, Notes{
				annotation.Allowed:       "true",
				annotation.KeyMapping:    mapping(),
				annotation.ConfigMapKeys: keys(),
			}),
			Secret("ops/relay", "", Notes{
				annotation.Reflects:      "app/relay",
				annotation.Allowed:       "true",
				annotation.KeyMapping:    mapping(),
				annotation.ConfigMapKeys: keys(),
			}),
			ConfigMap("app/pulled", copying, Notes{
				annotation.ReflectsSecret: pick(t, "vault/db", "app/relay", "ops/relay"),
				annotation.KeyMapping:     mapping(),
			}),
			ConfigMap("ops/further", Notes{annotation.Reflects: pick(t, "app/pulled", "vault/db")}),
		)
		targets := append(slices.SortedFunc(maps.Keys(w.Objects), object.CompareRefs), ConfigMap("app/public").Ref,
			ConfigMap("vault/public").Ref)
		for range 4 {
			for _, ref := range rapid.Permutation(targets).Draw(t, "order") {
				if d := plan.Decide(w.World(), ref); d.Action != plan.None {
					w.Apply(d)
				}
			}
		}

		for ref, o := range w.Objects {
			if ref.Kind != object.KindConfigMap {
				continue
			}
			values := slices.Concat(slices.Collect(maps.Values(o.Body.Content.Text)), slices.Collect(maps.Values(o.Annotations)))
			for _, value := range o.Body.Content.Bytes {
				require.Equal(t, "of:b\xff", string(value), "text belongs in data")
				values = append(values, "of:b")
			}
			for _, value := range values {
				require.NotContains(t, value, "PRIVATE")
				require.NotEqual(t, source.Annotations["encoded"], value)
				if key, traced := strings.CutPrefix(value, "of:"); traced {
					reached++
					require.NotEqual(t, "tls.key", key)
					require.Contains(t, strings.Split(first[annotation.ConfigMapKeys], ","), key, ref)
					require.Contains(t, strings.Split(first[annotation.Keys], ","), key, ref)
				}
			}
		}
	})
	assert.Positive(t, reached)
}
