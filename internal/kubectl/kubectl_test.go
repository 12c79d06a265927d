package kubectl

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/internal/object"
)

func TestQuotedTextStaysText(t *testing.T) {
	for _, text := range []string{"a b", "it's", "$(echo no)", "`echo no`", `a\`, "'; echo no; '"} {
		echoed, err := exec.CommandContext(t.Context(), "sh", "-c", "printf %s "+Quote(text)).Output()
		require.NoError(t, err)
		assert.Equal(t, text, string(echoed))
	}
}

func TestNameFromAnOwnerReferenceStaysText(t *testing.T) {
	workload := object.Ref{Kind: "Deployment", Namespace: "app", Name: "web; rm -r ~\n"}
	assert.Equal(t, "kubectl rollout restart 'deployment/web; rm -r ~ ' -n app", HubFlags("").RolloutRestart(workload))
}
