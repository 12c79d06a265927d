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
	bare := new("bare")
	is := func(value string) func() *string {
		if value == *bare {
			return func() *string { return bare }
		}
		return func() *string { return &value }
	}
	list := func(c *cache, at, itemAt version, value string, meanwhile func()) {
		l, from := c.beginList()
		meanwhile()
		l.version = at
		l.rewound = at < from
		l.audit = true
		if value != "" {
			l.table.put(key, item[string]{value: is(value)(), version: itemAt})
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
			c.Begin(key).Found("30", new("written"))
			c.event(key, 20, is("lagging"))
			c.event(key, 21, nil)
		}},
		"an echo keeps the fuller value": {want: "written", play: func(c *cache) {
			c.Begin(key).Found("30", new("written"))
			c.event(key, 30, is("echo"))
		}},
		"a slow answer does not undo a deletion": {play: func(c *cache) {
			request := c.Begin(key)
			c.event(key, 31, nil)
			request.Found("30", new("written"))
		}},
		"a slow 404 does not undo a creation": {want: "created", play: func(c *cache) {
			request := c.Begin(key)
			c.event(key, 31, is("created"))
			request.Gone()
		}},
		"an answer heals a lost event": {want: "read", repairs: 1, play: func(c *cache) {
			c.bookmark(50)
			c.Begin(key).Found("30", new("read"))
		}},
		"a late event does not bring back what we deleted": {play: func(c *cache) {
			c.Begin(key).Found("30", new("written"))
			c.Begin(key).Deleted("30")
			c.event(key, 30, is("late"))
		}},
		"a list finds that an object has become bare": {
			want:    "bare",
			repairs: 1,
			play:    func(c *cache) { list(c, 20, 19, "bare", nothing) },
		},
		"a list finds that a bare object has gone": {repairs: 1, play: func(c *cache) {
			c.event(key, 11, is("bare"))
			list(c, 20, 0, "", nothing)
		}},
		"a slow list does not undo a bare object": {want: "bare", play: func(c *cache) {
			list(c, 20, 5, "first", func() { c.event(key, 21, is("bare")) })
		}},
		"a bare object gets a value": {want: "second", play: func(c *cache) {
			c.event(key, 11, is("bare"))
			c.event(key, 12, is("second"))
			c.event(key, 11, is("bare"))
		}},
		"a replay changes nothing": {play: func(c *cache) {
			for range 2 {
				c.event(key, 20, is("second"))
				c.event(key, 21, nil)
			}
			c.event(key, 20, is("second"))
		}},
		"a replay heals a lost change": {want: "replayed", repairs: 1, play: func(c *cache) {
			c.bookmark(50)
			c.event(key, 20, is("replayed"))
		}},
		"a replay heals a lost deletion": {repairs: 1, play: func(c *cache) {
			c.bookmark(50)
			c.event(key, 20, nil)
		}},
		"a spot check heals a lost deletion": {repairs: 1, play: func(c *cache) {
			c.noteGone(key, 30)
			c.Begin(key).Gone()
			c.bookmark(30)
		}},
		"a spot check that is quicker than the watch is no repair": {play: func(c *cache) {
			c.noteGone(key, 30)
			c.Begin(key).Gone()
			c.event(key, 29, nil)
			c.bookmark(30)
		}},
		"a slow list does not undo a deletion": {play: func(c *cache) {
			list(c, 20, 5, "first", func() { c.event(key, 21, nil) })
		}},
		"a slow list does not undo a write": {want: "written", play: func(c *cache) {
			list(c, 20, 0, "", func() { c.Begin(key).Found("21", new("written")) })
		}},
		"an event behind a list is no repair": {want: "listed", play: func(c *cache) {
			list(c, 20, 19, "listed", nothing)
			c.event(key, 18, is("lagging"))
		}},
		"the echo of a repair does not hide it": {want: "echo", repairs: 1, play: func(c *cache) {
			list(c, 20, 0, "", nothing)
			c.event(key, 21, is("echo"))
		}},
		"a lost event is a repair": {
			want:    "listed",
			repairs: 1,
			play:    func(c *cache) { list(c, 20, 19, "listed", nothing) },
		},
		"a lost deletion is a repair": {repairs: 1, play: func(c *cache) { list(c, 20, 0, "", nothing) }},
		"after a restore, versions count from the list": {want: "after", play: func(c *cache) {
			list(c, 6, 5, "restored", nothing)
			c.event(key, 7, is("after"))
		}},
		"after a restore, an equal version proves nothing": {
			want: "restored",
			play: func(c *cache) { list(c, 6, 5, "restored", nothing) },
		},
	} {
		c := newCache(bare, func(Change[string]) {})
		list(c, 10, 5, "first", nothing)
		c.countUndelivered()
		c.takeMissed()
		row.play(c)

		var have string
		if value, _ := c.Get(key); value != nil {
			have = *value
		}
		assert.Equal(t, row.want, have, name)
		c.countUndelivered()
		assert.Equal(t, row.repairs, c.takeMissed(), name)
	}
}
