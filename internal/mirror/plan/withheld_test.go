package plan

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// withholding is a source that shares the key user, withholds a password, and copies its annotations.
func withholding(moreKeys int, more notes) *Object {
	data := map[string][]byte{"user": []byte("admin"), "password": []byte("hunter2")}
	for i := range moreKeys {
		data[fmt.Sprint("key-", i)] = []byte("filler")
	}
	source := object("vault/db", "", pushed, notes{rules.Keys: "user", rules.CopyAnnotations: "true", "owner": "admin"}, more)
	source.Body = NewBody(corev1.SecretTypeOpaque, &Content{Bytes: data})
	return source
}

func TestNoMetadataIsCopiedFromASourceTooLargeToSearch(t *testing.T) {
	for keys, copied := range map[int]bool{maxSearchedKeys: true, maxSearchedKeys + 1: false} {
		source := withholding(keys-2, nil)
		d := Decide(newWorld(source).World(), refOf("app/db"))
		assert.Equal(t, copied, d.Desired.Annotations["owner"] == "admin", keys)
		assert.Equal(t, copied, withheldMetadataProblem(source).IsZero(), keys)
	}
}

func TestWithheldValueIsTakenBackThoughAMistakeFreezesTheCopies(t *testing.T) {
	source := withholding(0, notes{rules.CopyAnnotations: "yes", "url": "app:hunter2"})
	mirror := object("app/db", "", automatic, notes{rules.ReflectedAnnotations: "owner,url", "owner": "earlier", "url": "app:hunter2"})
	d := Decide(newWorld(source, mirror).World(), mirror.Ref)
	assert.Equal(t, "earlier", d.Desired.Annotations["owner"])
	assert.NotContains(t, d.Desired.Annotations, "url")
}
