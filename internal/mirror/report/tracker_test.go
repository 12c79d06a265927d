package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

func TestMirrorCountsOnceUnderTheSummaryOfItsState(t *testing.T) {
	tracker := newStatusTracker()
	source := object.Ref{Kind: object.KindSecret, Namespace: "vault", Name: "db"}
	status := plan.Status{Mirror: source.At("app", "db"), Source: source, Automatic: true}
	for _, step := range []struct {
		reason plan.Reason
		label  string
	}{
		{plan.MirrorMissing, "pending"},
		{plan.WriteFailed, "failed"},
		{plan.Matches, "synced"},
		{plan.InvalidRule, "blocked"},
		{plan.DeleteGrace, "pending"},
		{plan.KeepOnDelete, "kept"},
	} {
		status.Reason = step.reason
		tracker.record(status.Mirror, []plan.Status{status})
		counts := map[string]int{}
		for key, count := range tracker.snapshot() {
			if count != 0 {
				counts[stateLabels[key.state]] = count
			}
		}
		assert.Equal(t, map[string]int{step.label: 1}, counts)
	}
}
