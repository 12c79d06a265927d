//go:build bench

// Package bench measures the built binary, with default flags, against a real
// control plane. It prints a table, and fails on a missed target.
package bench

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"text/tabwriter"

	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

func build(t *testing.T) string {
	t.Helper()
	binary, err := Build("reflector")
	require.NoError(t, err)
	return binary
}

func printTable(rows [][]string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
}

// missed fails the run at its end. A failed test would cut its later figures short.
var missed atomic.Bool

func verdict(met bool) string {
	if met {
		return "ok"
	}
	missed.Store(true)
	return "MISSED"
}
