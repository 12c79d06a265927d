package watch

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The order in which events, lists and answers arrive is hard to force on a
// real server, so each one is played here.
func TestNewestWins(t *testing.T) {
	key := Key{Name: "a"}
	type cache = Cache[string]
	list := func(c *cache, at, itemAt version, value string, meanwhile func()) {
		from := c.beginList()
		meanwhile()
		l := listing[string]{items: map[Key]item[string]{}, version: at, rewound: at < from, audit: true}
		if value != "" {
			l.items[key] = item[string]{value: &value, version: itemAt}
		}
		c.swap(l)
	}
	nothing := func() {}

	for name, row := range map[string]struct {
		play    func(*cache)
		want    string
		repairs int
	}{
		"a lagging event is ignored": {want: "written", play: func(c *cache) {
			c.Ticket(key).Found("30", new("written"))
			c.event(key, 20, new("lagging"))
			c.event(key, 21, nil)
		}},
		"an echo keeps the fuller value": {want: "written", play: func(c *cache) {
			c.Ticket(key).Found("30", new("written"))
			c.event(key, 30, new("echo"))
		}},
		"a slow answer does not undo a deletion": {play: func(c *cache) {
			ticket := c.Ticket(key)
			c.event(key, 31, nil)
			ticket.Found("30", new("written"))
		}},
		"a slow 404 does not undo a creation": {want: "created", play: func(c *cache) {
			ticket := c.Ticket(key)
			c.event(key, 31, new("created"))
			ticket.Gone()
		}},
		"an answer heals a lost event": {want: "read", play: func(c *cache) {
			c.bookmark(50)
			c.Ticket(key).Found("30", new("read"))
		}},
		"a slow list does not undo a deletion": {play: func(c *cache) {
			list(c, 20, 5, "first", func() { c.event(key, 21, nil) })
		}},
		"a slow list does not undo a write": {want: "written", play: func(c *cache) {
			list(c, 20, 0, "", func() { c.Ticket(key).Found("21", new("written")) })
		}},
		"an event behind a list is no repair": {want: "listed", play: func(c *cache) {
			list(c, 20, 19, "listed", nothing)
			c.event(key, 18, new("lagging"))
		}},
		"the echo of a repair does not hide it": {want: "echo", repairs: 1, play: func(c *cache) {
			list(c, 20, 0, "", nothing)
			c.event(key, 21, new("echo"))
		}},
		"a lost event is a repair":    {want: "listed", repairs: 1, play: func(c *cache) { list(c, 20, 19, "listed", nothing) }},
		"a lost deletion is a repair": {repairs: 1, play: func(c *cache) { list(c, 20, 0, "", nothing) }},
		"after a restore, versions count from the list": {want: "after", play: func(c *cache) {
			list(c, 6, 5, "restored", nothing)
			c.event(key, 7, new("after"))
		}},
		"after a restore, an equal version proves nothing": {want: "restored", play: func(c *cache) { list(c, 6, 5, "restored", nothing) }},
	} {
		c := newCache(func(Change[string]) {})
		list(c, 10, 5, "first", nothing)
		c.takeSuspects()
		row.play(c)

		var have string
		if value, _ := c.Get(key); value != nil {
			have = *value
		}
		assert.Equal(t, row.want, have, name)
		assert.Equal(t, row.repairs, c.takeSuspects(), name)
	}
}
