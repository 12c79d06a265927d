//go:build bench

package bench

import (
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"testing"
)

const rounds = 3

// samples holds one figure from each round.
type samples []float64

func (s *samples) add(value float64) { *s = append(*s, value) }

func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func (s samples) median() float64 { return s.quantile(0.5) }

var table struct {
	sync.Mutex
	rows [][]string
}

func addRow(t *testing.T, cells ...string) {
	t.Helper()
	t.Log(cells)
	table.Lock()
	defer table.Unlock()
	table.rows = append(table.rows, cells)
}

func TestMain(m *testing.M) {
	_ = os.Setenv("CGO_ENABLED", "0") // As the image is built.
	m.Run()
	if table.rows != nil {
		printTable(append([][]string{{"WORK", "MEDIAN", "FLOOR", "RATIO", "TARGET", ""}}, table.rows...))
	}
	if missed.Load() {
		fmt.Println("FAIL: a target was missed")
		os.Exit(1)
	}
}

func figure(value float64, unit string) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}

// atMost reports a figure that has a limit of its own.
func atMost(t *testing.T, work string, measured samples, limit float64, unit string) {
	t.Helper()
	addRow(t, work, figure(measured.median(), unit), "", "", figure(limit, unit), verdict(measured.median() <= limit))
}

// beside reports a figure whose limit is a multiple of the floor.
func beside(t *testing.T, work string, measured, floor samples, limit float64, unit string) {
	t.Helper()
	ratio := measured.median() / floor.median()
	addRow(t, work, figure(measured.median(), unit), figure(floor.median(), unit), fmt.Sprintf("%.2f×", ratio),
		fmt.Sprintf("%g×", limit), verdict(ratio <= limit))
}
