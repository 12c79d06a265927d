//go:build bench

// Package bench measures the built binary, with default flags, against a real
// control plane. Each test prints a table, and fails on a missed target.
package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/rig"
)

func build(t *testing.T, name string, flags ...string) string {
	t.Helper()
	binary, err := Build(name, flags...)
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

func verdict(t *testing.T, met bool) string {
	t.Helper()
	if met {
		return "ok"
	}
	t.Fail()
	return "MISSED"
}
