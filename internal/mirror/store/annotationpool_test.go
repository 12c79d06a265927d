package store

import (
	"reflect"
	"strconv"
	"testing"
	"unsafe"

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

// A list goes namespace by namespace, so the mirrors of all sources come by in turns.
func TestMirrorsOfManySourcesShareTheirAnnotations(t *testing.T) {
	var pool annotationPool
	const sources = 100
	distinct := map[unsafe.Pointer]bool{}
	for i := range 3 * sources {
		name := strconv.Itoa(i % sources)
		ref := object.Ref{Kind: object.KindSecret, Namespace: "app-" + strconv.Itoa(i/sources), Name: name}
		shared, _ := pool.parse(ref, map[string]string{string(annotation.Reflects): "vault/" + name}, "")
		distinct[reflect.ValueOf(shared).UnsafePointer()] = true
	}
	assert.Len(t, distinct, sources)
}
