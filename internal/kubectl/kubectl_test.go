package kubectl

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuotedTextStaysText(t *testing.T) {
	for _, text := range []string{"a b", "it's", "$(echo no)", "`echo no`", `a\`, "'; echo no; '"} {
		echoed, err := exec.CommandContext(t.Context(), "sh", "-c", "printf %s "+Quote(text)).Output()
		require.NoError(t, err)
		assert.Equal(t, text, string(echoed))
	}
}
