package rules

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflector/reflector/internal/annotation"
)

func TestNamespaceIsInTheFirstWaveThatItMatches(t *testing.T) {
	waves := notes{annotation.Waves: " env=staging ;\n env in (staging,canary),!slow;"}.parse().Source.Waves()
	assert.Equal(t, 3, waves.Count())
	assert.Equal(t, 30*time.Minute, waves.Wait)
	assert.Equal(t, 1, waves.Of(namespace("a", labels.Set{"env": "staging"})))
	assert.Equal(t, 2, waves.Of(namespace("a", labels.Set{"env": "canary"})))
	assert.Equal(t, 3, waves.Of(namespace("a", labels.Set{"env": "canary", "slow": ""})))
	assert.Equal(t, 3, waves.Of(namespace("a", labels.Set{})))
	assert.Zero(t, waves.Of(namespace("a", nil)), "unknown labels put it in no wave")

	byName := notes{annotation.Waves: "kubernetes.io/metadata.name=a"}.parse().Source.Waves()
	assert.Equal(t, 1, byName.Of(namespace("a", nil)))
	assert.Equal(t, 2, byName.Of(namespace("b", nil)))
}

func TestMistakeInWavesHoldsUpdatesAndNamesTheFix(t *testing.T) {
	for _, row := range []struct {
		name, value string
		invalid     annotation.Key
		fix         string
	}{
		{"reflection-waves", "env=staging;;env=canary", annotation.Waves, "semicolons"},
		{"reflection-waves", "env=staging, env=canary", annotation.Waves, "semicolons"},
		{"reflection-waves", "env=staging\nenv=canary", annotation.Waves, "semicolons"},
		{"reflection-waves", "env in ()", annotation.Waves, "semicolons"},
		{"reflection-waves", strings.Repeat("a;", MaxWaves+1), annotation.Waves, "fewer"},
		{"reflection-wave-wait", "30", annotation.WaveWait, `"30m"`},
		{"reflection-wave-wait", "1d", annotation.WaveWait, `"24h"`},
		{"reflection-wave-wait", "-1s", annotation.WaveWait, `"30m"`},
		{"reflection-wave-wait", "169h", annotation.WaveWait, `"30m"`},
		{"reflection-paused", "yes", annotation.Paused, `"true"`},
		{"reflection-pause", "true", annotation.Paused, "reflection-paused"},
		{"reflection-wave", "env=staging", annotation.Waves, "reflection-waves"},
		{"reflection-waves-wait", "1h", annotation.WaveWait, "reflection-wave-wait"},
	} {
		parsed := notes{annotation.Allowed: "true", annotation.Key(annotation.Prefix + row.name): row.value}.parse()
		assert.Equal(t, row.invalid, parsed.Source.Waves().Invalid, row)
		require.Len(t, parsed.Problems(), 1, row)
		assert.Contains(t, parsed.Problems()[0].Fix, row.fix, row)
		assert.Equal(t, Yes, parsed.Source.Allows(namespace("a", nil)).Answer, "new mirrors are still made")
	}
}

func TestSourceWithoutWavesOrAPauseHoldsNothing(t *testing.T) {
	source := notes{annotation.Allowed: "true", annotation.Paused: "false", annotation.Waves: " "}.parse().Source
	assert.False(t, source.HoldsUpdates())
	assert.Zero(t, source.Waves())
}
