package rig

import (
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSumAddsTheSeriesThatHaveEveryLabel(t *testing.T) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(`# TYPE writes counter
writes{kind="secret",result="success"} 1
writes{kind="secret",result="error"} 2
writes{kind="configmap",result="error"} 4
# TYPE turns histogram
turns_count 8
turns_sum 100
`))
	require.NoError(t, err)
	m := Metrics(families)
	sums := []float64{
		m.Sum("writes"),
		m.Sum("writes", "result=error"),
		m.Sum("writes", "kind=secret", "result=error"),
		m.Sum("turns"),
		m.Sum("absent"),
	}
	assert.Equal(t, []float64{7, 6, 2, 8, 0}, sums)
}
