package status

import (
	"context"
	"fmt"
	"time"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
)

// Wave is one of a source's waves.
type Wave struct {
	Number int `json:"wave"`
	// Selector is empty for the last wave.
	Selector string    `json:"selector,omitzero"`
	State    WaveState `json:"state"`
	// Current counts the Mirrors that have the present value.
	Current int `json:"current"`
	Mirrors int `json:"mirrors"`
	// Starts is when a waiting wave does, once that is known. Until then there may be a limit, StartsBy.
	Starts   time.Time `json:"starts,omitzero"`
	StartsBy time.Time `json:"startsBy,omitzero"`

	// line is the wave in words.
	line string
}

// WaveState is how far a wave has come.
type WaveState string

// The states.
const (
	WaveEmpty   WaveState = "empty"
	WaveWaiting WaveState = "waiting"
	WavePaused  WaveState = "paused"
	WaveStarted WaveState = "started"
	WaveDone    WaveState = "done"
	// WaveUnknown is for a wave that may have more mirrors, in a cluster that has not been seen.
	WaveUnknown WaveState = "unknown"
)

// addWaves fills in the waves and the pause of each source.
func (r *Report) addWaves(ctx context.Context, view *survey.View) error {
	for _, source := range r.Sources {
		o, _ := view.Hub.Object(source.Ref)
		if o == nil || !o.Rules.Shares() || !view.Hub.Scope().Reads(source.Namespace) {
			continue
		}
		waves := o.Rules.Source.Waves()
		source.Paused = waves.Paused
		if waves.Count() == 0 || waves.Invalid != "" || waves.NeedsLabels() && view.Hub.Scope().Watched != nil {
			continue
		}
		rollout, err := view.Rollout(ctx, source.Ref)
		if err != nil {
			return err
		}
		if rollout != nil {
			source.Waves = describeWaves(rollout)
		}
	}
	return nil
}

func describeWaves(rollout *plan.Rollout) (described []Wave) {
	for i, wave := range rollout.Waves {
		w := Wave{Number: i + 1, Selector: rollout.Rules.Selector(i + 1), Current: wave.Current, Mirrors: wave.Mirrors()}
		w.State = stateOf(wave, rollout)
		w.line = fmt.Sprintf("%s: %s, %d/%d", rollout.Rules.Name(w.Number), w.State, w.Current, w.Mirrors)
		if w.State == WaveWaiting && wave.Next != nil {
			w.line += ", and " + wave.Next.WhenItStarts()
			if wave.Next.IsStartSettled() {
				w.Starts = wave.Next.Start.UTC()
			} else {
				w.StartsBy = wave.Next.Start.UTC()
			}
		}
		described = append(described, w)
	}
	return described
}

func stateOf(wave plan.Wave, rollout *plan.Rollout) WaveState {
	switch {
	case wave.Current == wave.Mirrors() && len(rollout.Unseen) > 0:
		return WaveUnknown
	case wave.Mirrors() == 0:
		return WaveEmpty
	case wave.Current == wave.Mirrors():
		return WaveDone
	case wave.Waiting == nil:
		return WaveStarted
	case rollout.Rules.Paused:
		return WavePaused
	default:
		return WaveWaiting
	}
}

// waveLines has the sources in the order given.
func waveLines(sources []*Source) (lines []string) {
	for _, source := range sources {
		if source.Paused {
			lines = append(lines, fmt.Sprintf(`%s: paused, until %s is "false"`, source.Ref, annotation.Paused.Name()))
		}
		for _, wave := range source.Waves {
			lines = append(lines, source.String()+": "+display.Printable(wave.line))
		}
	}
	return lines
}
