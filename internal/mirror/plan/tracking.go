package plan

// This file says when a write switches the API server's field tracking off, and on again.
// Tracking is a fifth of what the server spends on an update, and of no use while only we write the mirror.

// Tracking is whether the API server records who has set each field of an object.
type Tracking uint8

// An object in the cache is Tracked or Untracked. For one that is to be written, Tracked leaves things as they are.
const (
	Tracked Tracking = iota
	// Untracked lasts until someone applies the object server-side, or a write is TrackedAgain.
	Untracked
	TrackedAgain
)

// wantedTracking is for a write. Tracking comes back with each repair, as only
// managed fields can name a tool that keeps undoing our writes, or show that a webhook has added a key.
func (d Decision) wantedTracking() Tracking {
	switch {
	case d.Action != Update, !d.Automatic:
		return Tracked
	case d.isRoutineUpdate():
		return Untracked
	case d.Current.Tracking == Untracked && d.Current.Rules.Mirror.OwnKeys.Names == nil:
		return TrackedAgain
	default:
		return Tracked
	}
}

// isRoutineUpdate picks a source's new value for a mirror in which nobody else has a part.
func (d Decision) isRoutineUpdate() bool {
	mirror := d.Current
	shared := mirror.Writer != "" || mirror.Body.Extras != nil || mirror.Rules.Mirror.OwnKeys.Names != nil
	// Under waves or a pause, it matters whether a change is drift. After a restart, only managed fields can tell.
	return !shared && !d.upkeep && d.Schedule == nil && mirror.SeenAt.Before(d.SourceObject.SeenAt)
}
