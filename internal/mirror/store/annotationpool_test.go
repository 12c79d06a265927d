package store

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

func TestSharedRulesAreThoseThatEachObjectWouldGetAlone(t *testing.T) {
	var pool annotationPool
	for _, reflects := range []string{"vault/db", "db", "a/b/c"} {
		annotations := map[string]string{string(annotation.Reflects): reflects, string(annotation.AutoReflects): "True"}
		for _, place := range [][2]string{{"app", "db"}, {"ops", "db"}, {"vault", "db"}, {"web", "db"}, {"web", "other"}} {
			ref := object.Ref{Kind: object.KindSecret, Namespace: place[0], Name: place[1]}
			_, shared := pool.parse(ref, annotations, "")
			assert.Equal(t, rules.Parse(ref, annotations), shared, ref)
		}
	}
}
