package problem

import (
	"strings"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
)

// This file has the Events about waves and pauses.

// ReasonWaveStarted is sent once for each wave. It is the one Event that is no Warning.
const ReasonWaveStarted Reason = "WaveStarted"

// WaveStarted takes the wave's name, and how many mirrors have been updated.
func WaveStarted(wave string, mirrors int) Problem {
	return Problem{Reason: ReasonWaveStarted, Cause: wave + " has started: updated " + display.Count(mirrors, "mirror")}
}

// ReasonWaveStalled is for mirrors that wait for an earlier wave which does not get the value.
const ReasonWaveStalled Reason = "WaveStalled"

// WaveStalled takes the places that lack the value.
func WaveStalled(laggards []string) Problem {
	return Problem{
		Reason: ReasonWaveStalled,
		Cause:  "the update waits, as the wave before lacks the value in " + strings.Join(laggards, ", "),
		Fix: "see why with reflector status, which also says when the update goes all the same; to prevent that, set " +
			annotation.Paused.Name() + `: "true"`,
	}
}

// ReasonWaveEmpty is for mirrors that wait, while no mirror is in an earlier wave.
const ReasonWaveEmpty Reason = "WaveEmpty"

// WaveEmpty is for such mirrors.
func WaveEmpty() Problem {
	return Problem{
		Reason: ReasonWaveEmpty,
		Cause:  "no mirror is in an earlier wave, so the update goes after one wait without having been tried",
		Fix:    "check the selectors in " + annotation.Waves.Name() + " against the namespaces' labels",
	}
}

// ReasonWaitCutShort is sent once, for mirrors that have got an update before its usual time.
const ReasonWaitCutShort Reason = "WaitCutShort"

// CutShortByLimit takes the places that lack the value. With none, only changes can have held the update so long.
func CutShortByLimit(laggards []string) Problem {
	if len(laggards) == 0 {
		return CutShortByChanges()
	}
	return Problem{
		Reason: ReasonWaitCutShort,
		Cause:  "the update has gone on, although the wave before lacks the value in " + strings.Join(laggards, ", "),
		Fix:    "see why with reflector status",
	}
}

// CutShortByChanges is for a source that changes more often than its waves last.
func CutShortByChanges() Problem {
	return Problem{
		Reason: ReasonWaitCutShort,
		Cause:  "the update has gone on without its whole wait, as the earlier waves keep changing",
		Fix:    "change the source less often, or shorten " + annotation.WaveWait.Name(),
	}
}

// CutShortByCertificate is for a mirror whose certificate is about to expire.
func CutShortByCertificate() Problem {
	return Problem{
		Reason: ReasonWaitCutShort,
		Cause:  "the update has not waited for its wave or for the end of a pause, as the certificate was about to expire",
		Fix:    "renew the certificate earlier",
	}
}

// ReasonUpdatesPaused is for mirrors whose update a pause holds.
const ReasonUpdatesPaused Reason = "UpdatesPaused"

// UpdatesPaused is for such mirrors.
func UpdatesPaused() Problem {
	return Problem{
		Reason: ReasonUpdatesPaused,
		Cause:  "the source is paused, so the mirror keeps its old value",
		Fix:    "to go on, give the source " + annotation.Paused.Name() + `: "false"`,
	}
}
