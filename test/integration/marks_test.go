package integration

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

// Whoever may read a mirror's metadata, and not its data, could test guesses against a digest there.
// So the same steps with another value must give the same names and the same marks.
func TestNoMarkDependsOnAValue(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		first := marksFor(r, "one")
		require.Len(t, first, 4, "a filled mirror, a held one, a direct one and a backup")
		assert.Equal(t, first, marksFor(r, "another"))
	})
}

// marksFor returns the annotations of each object that the controller writes for a source with the value.
// It leaves the cluster as it found it.
func marksFor(r *Rig, value string) map[string]string {
	c := r.Link().WithDefaultGrace().Start()
	r.Create("vault/db", Value(value), PushedTo("app,ops,default"), keep)
	r.Create("default/direct", Reflects("vault/db"))
	r.AwaitCopies("db", value, "app", "default", "ops")
	r.Await("default/direct", value)

	r.Change("vault/db", Annotate("reflection-auto-namespaces", "app,default"))
	awaitDeadline(r, "ops/db")

	r.Change("app/db", setKey("own", value), Annotate("reflection-own-keys", "own"), Immutable)
	killMidReplacement(r, c, c.Proxy, []string{"app"}, func() {
		r.Change("vault/db", Value(value+"-rotated"))
		r.Await("default/db", value+"-rotated")
		r.Await("default/direct", value+"-rotated")
	})

	source := r.Get("vault/db")
	r.Delete("vault/db")
	marks := map[string]string{}
	for _, o := range r.List() {
		annotations := strings.ReplaceAll(fmt.Sprint(o.Annotations), string(source.UID), "UID")
		marks[o.Key()] = timeOrVersion.ReplaceAllString(annotations, "")
		r.Delete(o.Key())
	}
	return marks
}

// timeOrVersion matches what differs from run to run, also inside a backup's JSON.
var timeOrVersion = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}Z|reflected-version\W+\d+`)
