package object

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func secretBody(secretType corev1.SecretType, keysAndValues ...string) *Body {
	content := &Content{Bytes: map[string][]byte{}}
	for pair := range slices.Chunk(keysAndValues, 2) {
		content.Bytes[pair[0]] = []byte(pair[1])
	}
	return NewBody(secretType, content)
}

func TestDigestTellsContentApart(t *testing.T) {
	contents := []*Content{
		{},
		{Text: map[string]string{"a": ""}},
		{Bytes: map[string][]byte{"a": nil}},
		{Text: map[string]string{"a": "b"}},
		{Text: map[string]string{"ab": ""}},
		{Text: map[string]string{"a": "", "b": ""}},
	}
	digests := sets.New[Digest]()
	for _, content := range contents {
		digests.Insert(NewBody("", content).Digest)
	}
	assert.Len(t, digests, len(contents))
	assert.Equal(t, NewBody("", &Content{}).Digest, NewBody("", &Content{Text: map[string]string{}}).Digest)
}

func TestLackingValuesAreTakenOnlyIfUnchanged(t *testing.T) {
	have := secretBody("", "shared", "mine", "own", "mine").Content
	offered := secretBody("", "shared", "source's").Content
	merged := &Body{}
	merged.SetContent(offered.With(have.WithoutValues()))
	assert.Equal(t, secretBody("", "shared", "source's", "own", "mine").Digest, merged.Digest)
	assert.Equal(t, []string{"shared"}, offered.Keys(), "other mirrors share the offer")
	assert.True(t, merged.Content.LacksValues())

	filled := merged.Content.WithValuesFrom(have)
	assert.Equal(t, map[string][]byte{"shared": []byte("source's"), "own": []byte("mine")}, filled.Bytes)
	assert.False(t, filled.LacksValues())
	assert.True(t, merged.Content.WithValuesFrom(secretBody("", "own", "edited").Content).LacksValues())
}

func TestBodyHoldsContentBesideWhatAWebhookAdded(t *testing.T) {
	have := secretBody("", "a", "1", "added", "x")
	assert.False(t, have.Holds(secretBody("", "a", "1")))
	have.SetExtras(nil, []string{"added"})
	assert.True(t, have.Holds(secretBody("", "a", "1")))
	assert.False(t, have.Holds(secretBody("", "a", "2")))
}

func TestChangedKeys(t *testing.T) {
	sent := secretBody("", "same", "1", "changed", "1", "removed", "1").Content
	stored := secretBody("", "same", "1", "changed", "2", "added", "1").Content
	assert.Equal(t, []string{"added", "changed", "removed"}, sent.ChangedKeys(stored))
	assert.Nil(t, sent.ChangedKeys(sent))
}

func TestMissingRequiredKey(t *testing.T) {
	assert.Equal(t, "tls.key", secretBody(corev1.SecretTypeTLS, "tls.crt", "").MissingRequiredKey())
	assert.Equal(t, "password", secretBody(corev1.SecretTypeBasicAuth).MissingRequiredKey())
	assert.Empty(t, secretBody(corev1.SecretTypeBasicAuth, "username", "").MissingRequiredKey())
	assert.Empty(t, secretBody(corev1.SecretTypeOpaque).MissingRequiredKey())
}

func TestSortRefs(t *testing.T) {
	secret := Ref{Kind: KindSecret, Namespace: "ops", Name: "db"}
	remote := Ref{Cluster: "east", Kind: KindSecret, Namespace: "app", Name: "db"}
	sorted := SortRefs([]Ref{remote, secret.OtherKind(), secret, secret.At("app", "db"), secret})
	assert.Equal(t, "[secret app/db secret ops/db configmap ops/db secret east:app/db]", fmt.Sprint(sorted))
}
