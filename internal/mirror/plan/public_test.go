package plan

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

	"github.com/reflector/reflector/internal/mirror/rules"
)

const pemKey = "-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY-----\n"

func configMap(key string, all ...notes) *Object {
	o := object(key, "", all...)
	o.Ref.Kind, o.Body = rules.KindConfigMap, NewBody("", &Content{})
	o.Rules = rules.Parse(o.Ref, o.Annotations)
	return o
}

// Each value of the first Secret names its key, so that any copy of it can be traced.
func TestOnlyPublicKeysReachAConfigMap(t *testing.T) {
	reached := 0
	rapid.Check(t, func(t *rapid.T) {
		copying := notes{rules.Allowed: "true", rules.CopyAnnotations: "true", rules.CopyLabels: "true"}
		keys := func() string {
			return pick(t, "", "a", "a,b", "a,b,pem,tls.key", "x,b", "x,b", "x", "x", "pem", "a,*", "x,a,b,c")
		}
		mapping := func() string { return pick(t, "", "", "c:x", "tls.key:x", "pem:x", "a:b,b:a", "a:c,c:a") }
		first := notes{rules.AutoConfigMap: "public", rules.AutoKeyMapping: mapping(), rules.Keys: pick(t, "a,b,c,x,pem,tls.key", "a,c,x,tls.key")}
		if consent := keys(); consent != "" {
			first[rules.ConfigMapKeys] = consent
		}
		source := object("vault/db", "", copying, first, notes{"plain": "of:c", "encoded": base64.StdEncoding.EncodeToString([]byte("of:tls.key")), "key": pemKey})
		source.Body = NewBody(corev1.SecretTypeOpaque, &Content{Bytes: map[string][]byte{
			"a": []byte("of:a"), "b": []byte("of:b\xff"), "c": []byte("of:c"), "tls.key": []byte("of:tls.key"), "pem": []byte("of:pem " + pemKey),
		}})
		w := newWorld(source,
			object("app/relay", "", direct, notes{rules.Allowed: "true", rules.KeyMapping: mapping(), rules.ConfigMapKeys: keys()}),
			object("ops/relay", "", notes{rules.Reflects: "app/relay", rules.Allowed: "true", rules.KeyMapping: mapping(), rules.ConfigMapKeys: keys()}),
			configMap("app/pulled", copying, notes{rules.ReflectsSecret: pick(t, "vault/db", "app/relay", "ops/relay"), rules.KeyMapping: mapping()}),
			configMap("ops/further", notes{rules.Reflects: pick(t, "app/pulled", "vault/db")}),
		)
		targets := append(slices.SortedFunc(maps.Keys(w.objects), rules.CompareRefs), configMap("app/public").Ref, configMap("vault/public").Ref)
		for range 4 {
			for _, ref := range rapid.Permutation(targets).Draw(t, "order") {
				if d := Decide(w.World(), ref); d.Action != None {
					w.apply(d)
				}
			}
		}

		for ref, o := range w.objects {
			if ref.Kind != rules.KindConfigMap {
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
					require.Contains(t, strings.Split(first[rules.ConfigMapKeys], ","), key, ref)
					require.Contains(t, strings.Split(first[rules.Keys], ","), key, ref)
				}
			}
		}
	})
	assert.Positive(t, reached)
}
