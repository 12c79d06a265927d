package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBackoff(t *testing.T) {
	for name, row := range map[string]struct {
		failures int
		err      *Error
		most     time.Duration
	}{
		"the first":                 {0, &Error{}, 100 * time.Millisecond},
		"it doubles":                {3, &Error{}, 800 * time.Millisecond},
		"up to a limit":             {1000, &Error{}, MaxBackoff},
		"a new token may come soon": {1000, &Error{Class: Unauthorized}, time.Second},
		"the server asks for more":  {0, &Error{RetryAfter: 30 * time.Second}, 30 * time.Second},
	} {
		pause := Backoff(row.failures, row.err)
		assert.LessOrEqual(t, pause, row.most, name)
		assert.GreaterOrEqual(t, pause, max(row.most*3/4, row.err.RetryAfter), name)
	}
}
