package pattern

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		"a, b":           {"a", "b"},
		",a;;b\n\tc,":    {"a", "b", "c"},
		"a\u00a0b":       {"a", "b"},
		", ":             nil,
		"t-[0-9]{1,3},b": {"t-[0-9]{1,3}", "b"},
		"(a, b),[, ] c":  {"(a, b)", "[, ]", "c"},
		`[(],b`:          {"[(]", "b"},
		`\(a,b\)`:        {`\(a`, `b\)`},
		`[\],],b`:        {`[\],]`, "b"},
		"a(,b":           {"a(", "b"},
		"a[,b{1,2}":      {"a[", "b{1,2}"},
		"a),(b,c)":       {"a)", "(b,c)"},
	} {
		assert.Equal(t, want, Split(text), text)
	}
}
