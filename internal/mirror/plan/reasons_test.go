package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryReasonHasAStateAndWords(t *testing.T) {
	for reason := Matches; reason < reasonCount; reason++ {
		assert.NotEmpty(t, reasons[reason].state, "the state of reason %d", reason)
		assert.NotNil(t, reasons[reason].explain, "the words for reason %d", reason)
	}
}
