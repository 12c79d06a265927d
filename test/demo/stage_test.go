package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShowIsCleanedUpBackwardsAndGivesItsStatus(t *testing.T) {
	hang := func(_ *stage, interrupt func()) {
		interrupt()
		<-t.Context().Done()
	}
	for name, row := range map[string]struct {
		endless bool
		ending  func(s *stage, interrupt func())
		status  int
	}{
		"it ends":                   {false, func(*stage, func()) {}, 0},
		"a check fails":             {false, func(s *stage, _ func()) { s.FailNow() }, 1},
		"it is interrupted":         {false, hang, 1},
		"an endless one is stopped": {true, hang, 0},
	} {
		ctx, interrupt := context.WithCancel(t.Context())
		var cleaned []string
		status := perform(ctx, row.endless, func(s *stage) {
			s.Cleanup(func() { cleaned = append(cleaned, "cluster") })
			s.Cleanup(func() { cleaned = append(cleaned, "controller") })
			row.ending(s, interrupt)
		})
		interrupt()
		assert.Equal(t, row.status, status, name)
		assert.Equal(t, []string{"controller", "cluster"}, cleaned, name)
	}
}
