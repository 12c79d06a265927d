package problem

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/object"
)

func TestMessage(t *testing.T) {
	assert.Equal(t, "reflection-keys: is bad; mend it", Invalid(annotation.Keys, "is bad", "mend it").Message())
	assert.Equal(t, "cannot update", WriteFailed("cannot update", "").Message())
}

// A Warning that reads the same keeps its Event, and merges with its like.
func TestWordsDoNotDependOnTheOrderOfTheirArguments(t *testing.T) {
	assert.Equal(t, KeyConflict("a", "b", "x"), KeyConflict("b", "a", "x"))
	assert.Equal(t, KeyMissing(annotation.Keys, []string{"a", "b"}), KeyMissing(annotation.Keys, []string{"b", "a"}))
}

func TestFixSuitsTheObject(t *testing.T) {
	secret := object.Ref{Kind: object.KindSecret, Namespace: "vault", Name: "db"}
	configMap := secret.OtherKind()
	remote := object.Ref{Cluster: "east", Kind: object.KindSecret, Namespace: "app", Name: "db"}
	account := object.Ref{Kind: object.KindServiceAccount, Namespace: "app", Name: "default"}

	assert.Contains(t, NameTakenByForeignObject(secret.At("app", "db"), secret).Fix, "reflects=vault/db")
	assert.NotContains(t, NameTakenByForeignObject(remote, secret).Fix, "reflects")
	assert.NotContains(t, NameTakenByForeignObject(configMap, secret).Fix, "reflects")
	assert.Equal(t, "make the mirror a ConfigMap too", WrongKind(secret, secret).Fix)
	assert.Contains(t, WrongKind(configMap, configMap).Fix, "or write reflects-secret")
	assert.Equal(t, "write reflects instead", WrongKind(configMap, secret).Fix)
	assert.Contains(t, Contested(account, "").Cause, "something keeps undoing the imagePullSecrets")
	assert.Contains(t, Contested(secret, "gitops").Cause, `the field manager "gitops"`)
}
