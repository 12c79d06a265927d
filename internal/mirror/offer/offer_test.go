package offer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/offer"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

const pemKey = "-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY-----\n"

func offersOf(data map[string]string, notes ...Notes) *offer.Offers {
	source := Secret("vault/db", "", append([]Notes{Pushed}, notes...)...)
	source.SetBody(Body(data))
	return source.Offers
}

func TestWhatEachKindOfMirrorGets(t *testing.T) {
	data := map[string]string{"a": "1", "b": "2", "pem": pemKey, "tls.key": "3"}
	for name, row := range map[string]struct {
		notes             Notes
		secret, configMap []string
		warning           problem.Reason
	}{
		"no filter":    {secret: []string{"a", "b", "pem", "tls.key"}},
		"a filter":     {notes: Notes{annotation.Keys: "a"}, secret: []string{"a"}},
		"a bad filter": {notes: Notes{annotation.Keys: "a,*"}},
		"a missing key": {
			notes: Notes{annotation.Keys: "a,z"}, secret: []string{"a"}, warning: problem.ReasonKeyMissing,
		},
		"filtered, then renamed": {
			notes: Notes{annotation.Keys: "a,b", annotation.AutoKeyMapping: "a:x,a:y"}, secret: []string{"b", "x", "y"},
		},
		"both filters apply to a ConfigMap": {
			notes:  Notes{annotation.Keys: "a", annotation.ConfigMapKeys: "a,b"},
			secret: []string{"a"}, configMap: []string{"a"}, warning: problem.ReasonKeyMissing,
		},
		"private keys stay out of a ConfigMap": {
			notes:  Notes{annotation.ConfigMapKeys: "a,pem,tls.key"},
			secret: []string{"a", "b", "pem", "tls.key"}, configMap: []string{"a"}, warning: problem.ReasonPrivateKeyRefused,
		},
		"a source that shares only a ConfigMap": {
			notes:     Notes{annotation.AutoEnabled: "", annotation.ConfigMapKeys: "b"},
			secret:    []string{"b"},
			configMap: []string{"b"},
		},
	} {
		offers := offersOf(data, row.notes)
		assert.Equal(t, row.secret, offers.To(object.KindSecret).Automatic().Body.Content.Keys(), name)
		assert.Equal(t, row.configMap, offers.To(object.KindConfigMap).Automatic().Body.Content.Keys(), name)
		assert.Equal(t, row.warning, append(offers.Problems(), problem.Problem{})[0].Reason, name)
	}
}

func TestOfferIsWorkedOutOnce(t *testing.T) {
	offers := offersOf(map[string]string{"a": "1", "b": "2"}, Notes{annotation.Keys: "a"})
	first := offers.To(object.KindSecret).Automatic()
	assert.Same(t, first.Body.Content, offers.To(object.KindSecret).Automatic().Body.Content)
	direct := offers.To(object.KindSecret).Direct(rules.Mapping{}, rules.Templates{})
	assert.Same(t, first.Body.Content, direct.Body.Content)
}

func TestDataThatCannotBeBuilt(t *testing.T) {
	given := offersOf(map[string]string{"a": strings.Repeat("x", 600<<10), "b": "2"}).To(object.KindSecret)
	for want, pairs := range map[problem.Reason][]rules.Pair{
		problem.ReasonKeyConflict: {{From: "a", To: "b"}},
		problem.ReasonTooLarge:    {{From: "a", To: "x"}, {From: "a", To: "y"}},
	} {
		assert.Equal(t, want, given.Direct(rules.Mapping{Pairs: pairs}, rules.Templates{}).Problem.Reason)
	}
}

func TestTypeBecomesOpaqueWithoutItsRequiredKeys(t *testing.T) {
	for keys, want := range map[string]corev1.SecretType{
		"tls.crt":         corev1.SecretTypeOpaque,
		"tls.crt,tls.key": corev1.SecretTypeTLS,
	} {
		source := With(Secret("vault/db", "", Pushed, Notes{annotation.Keys: keys}), func(o *plan.Object) {
			o.Body = Body(map[string]string{"tls.crt": "1", "tls.key": "2"})
			o.Body.Type = corev1.SecretTypeTLS
		})
		assert.Equal(t, want, source.Offers.To(object.KindSecret).Automatic().Body.Type, keys)
	}
}

// withholding shares the key user, withholds a password, and copies its annotations.
func withholding(moreKeys int, more Notes) *offer.Offers {
	data := map[string]string{"user": "admin", "password": "hunter2"}
	for i := range moreKeys {
		data[fmt.Sprint("key-", i)] = "filler"
	}
	return offersOf(data, Notes{annotation.Keys: "user", annotation.CopyAnnotations: "true", "owner": "admin"}, more)
}

func TestAnnotationWithAWithheldValueIsNotCopied(t *testing.T) {
	offers := withholding(0, Notes{"url": "app:hunter2"})
	assert.Equal(t, map[string]string{"owner": "admin"}, offers.To(object.KindSecret).Annotations.Entries)
	assert.Equal(t, []problem.Problem{problem.MetadataWithheld([]string{"url"})}, offers.Problems())
}

func TestNoMetadataIsCopiedFromASourceTooLargeToSearch(t *testing.T) {
	for keys, copied := range map[int]bool{1000: true, 1001: false} {
		offers := withholding(keys-2, nil)
		assert.Equal(t, copied, offers.To(object.KindSecret).Annotations.Entries["owner"] == "admin", keys)
		assert.Equal(t, copied, len(offers.Problems()) == 0, keys)
	}
}

func TestMistakeFreezesNoCopyOfAWithheldValue(t *testing.T) {
	copies := withholding(0, Notes{annotation.CopyAnnotations: "yes"}).To(object.KindSecret).Annotations
	assert.Empty(t, copies.Entries)
	assert.True(t, copies.Freezes("owner", "earlier"))
	assert.False(t, copies.Freezes("url", "app:hunter2"))
}
