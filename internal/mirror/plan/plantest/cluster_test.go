package plantest

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/object"
)

func TestAppliedDecisionsShowInTheIndexes(t *testing.T) {
	c := NewCluster(Secret("vault/db", "new", Pushed), Secret("vault/other", "new", Pushed))
	assert.Len(t, c.AutoSources(Ref("app/db"), nil), 1)

	c.Apply(c.Decide("app/db"))
	assert.Equal(t, []object.Ref{Ref("app/db")}, c.MirrorsOf(Ref("vault/db")))
	assert.Empty(t, c.MirrorsOf(Ref("vault/other")))

	c.Objects[Ref("vault/db")] = Secret("vault/db", "new", Pushed, Notes{annotation.AutoEnabled: "false"})
	c.Apply(c.Decide("app/db"))
	assert.Empty(t, c.MirrorsOf(Ref("vault/db")))
}
