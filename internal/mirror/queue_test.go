package mirror

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"

	"github.com/reflector/reflector/internal/mirror/rules"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestLanesTakeTurns(t *testing.T) {
	q := newQueue("", nil)
	defer q.ShutDown()
	for _, name := range []string{"a1", "a2", "a3", "a1", "b1", "c1", "b2"} {
		q.add(item{key: rules.Key{Name: name}}, rules.Key{Name: name[:1]})
	}
	var order []string
	for !q.idle() {
		it, _ := q.Get()
		assert.False(t, q.idle(), "an item is in hand")
		order = append(order, it.key.Name)
		q.Done(it)
	}
	assert.Equal(t, []string{"a1", "b1", "c1", "a2", "b2", "a3"}, order)
}
