package plan

import (
	"time"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/object"
)

// This file says when an unwanted mirror may go. The deadline is a mark on the mirror, so it outlasts the controller.

// Deadline is the end of a hold. The zero Deadline is none.
type Deadline struct {
	At time.Time
	// Many is set once the mirror has been one of many to go.
	// The mirror then waits out --mass-delete-grace, whatever becomes of the others.
	Many bool
	// keep and version are those marks of the mirror when the hold began. Only the controller's memory has them.
	keep    keepMarks
	version string
}

// graceFor is the whole wait of a mirror.
func graceFor(scope *config.Scope, many bool) time.Duration {
	if many {
		return max(scope.DeleteGrace, scope.MassDeleteGrace)
	}
	return scope.DeleteGrace
}

// deleteGrace holds each deletion until its deadline.
func deleteGrace(w World, d Decision) Hold {
	if d.Action != Delete {
		return Hold{}
	}
	began, many, resumed := holdBegan(w, d)
	mayBeLonger := !many && w.Scope.HoldsManyLonger()
	if mayBeLonger && (!resumed || w.Now.Before(began.Add(w.Scope.DeleteGrace))) {
		var counted bool
		many, counted = w.Memory.IsOneOfMany(d.Source, d.Mirror)
		if !counted {
			return Hold{Reason: NotCounted, Until: w.Now.Add(retryInterval)}
		}
	}

	grace := graceFor(&w.Scope, many)
	// The mark has whole seconds.
	deadline := Deadline{At: began.Add(grace + time.Second - 1).Truncate(time.Second), Many: many}
	deadline.keep = trustedKeepMarks(w, d)
	deadline.version = d.Current.sourceVersion()
	switch {
	case grace == 0, !w.Now.Before(deadline.At):
		return Hold{}
	case grace > w.Scope.DeleteGrace:
		return Hold{Reason: MassDeleteGrace, Until: deadline.At, Deadline: deadline}
	default:
		return Hold{Reason: DeleteGrace, Until: deadline.At, Deadline: deadline}
	}
}

// holdBegan goes by the mirror's mark and by the controller's memory, whichever is earlier. A hold
// never begins in the future. So a mark that is forged, or removed, does not put the deletion off.
func holdBegan(w World, d Decision) (began time.Time, many, resumed bool) {
	began = w.Now
	for _, deadline := range []Deadline{d.Current.MarkedDeadline(), rememberedDeadline(w, d)} {
		if !deadline.At.IsZero() {
			began = Earliest(began, deadline.At.Add(-graceFor(&w.Scope, deadline.Many)))
			many = many || deadline.Many
			resumed = true
		}
	}
	return began, many, resumed
}

// rememberedDeadline is zero once another replica has filled the mirror, as that ends the hold.
func rememberedDeadline(w World, d Decision) Deadline {
	remembered := w.Memory.Deadline(d.Mirror)
	if version := d.Current.sourceVersion(); version != "" && version != remembered.version {
		return Deadline{}
	}
	return remembered
}

// trustedKeepMarks passes over any change to those marks since the mirror's hold began, unless
// another replica has ended the hold. That replica may have seen the source return for a moment.
func trustedKeepMarks(w World, d Decision) keepMarks {
	remembered := rememberedDeadline(w, d)
	present := d.Current.keepMarks()
	wasMarkedAfresh := present.sourceUID != "" && !d.Current.hasDeadlineMark()
	if remembered.At.IsZero() || wasMarkedAfresh {
		return present
	}
	return remembered.keep
}

func (o *Object) sourceVersion() string { return annotation.ReflectedVersion.In(o.Annotations) }

// PassedDeadline is the deadline to remember for a mirror that is in use, and has had none.
func (d Decision) PassedDeadline(now time.Time) Deadline {
	return Deadline{At: now.Add(-time.Second), keep: d.Current.keepMarks(), version: d.Current.sourceVersion()}
}

// MarkedDeadline passes over a deadline from before the mirror was made, as a backup would bring back.
func (o *Object) MarkedDeadline() Deadline {
	at, err := time.Parse(time.RFC3339, annotation.DeleteAt.In(o.Annotations))
	if err != nil || at.Before(o.CreatedAt) {
		return Deadline{}
	}
	return Deadline{At: at, Many: annotation.DeleteMany.In(o.Annotations) != ""}
}

func (o *Object) hasDeadlineMark() bool {
	return annotation.DeleteAt.In(o.Annotations) != "" || annotation.DeleteMany.In(o.Annotations) != ""
}

// setDeadlineMarks removes the marks for the zero Deadline.
func setDeadlineMarks(annotations map[string]string, deadline Deadline) {
	setMark(annotations, annotation.DeleteAt, "")
	setMark(annotations, annotation.DeleteMany, "")
	if !deadline.At.IsZero() {
		setMark(annotations, annotation.DeleteAt, display.Time(deadline.At))
	}
	if deadline.Many {
		setMark(annotations, annotation.DeleteMany, "true")
	}
}

// EndsHold reports whether the mirror has gone, or is known not to be due for deletion. Its deadline is then void.
func (d Decision) EndsHold() bool {
	switch {
	case d.HandsOver():
		return false
	case d.Current == nil, !d.Automatic, d.permitted:
		return true
	default:
		return d.Reason == KeepOnDelete || d.Reason == CertificateAwaited || d.Reason == InvalidRule
	}
}

// EndsHoldOnceWritten is EndsHold for a decision whose write has succeeded.
func (d Decision) EndsHoldOnceWritten() bool {
	return d.Action == Delete || d.HandsOver() || d.EndsHold()
}

// ManyAreDue reports whether enough of the mirrors are held, or due to go, for --mass-delete-grace.
func ManyAreDue(w World, mirrors []object.Ref) bool {
	needed := w.Scope.MassDeleteThreshold
	if len(mirrors) < needed {
		return false
	}
	w.Scope.MassDeleteGrace = 0 // The gate for that grace is what asks for this count.
	for _, mirror := range mirrors {
		if Decide(w, mirror).DueToGo() {
			needed--
		}
		if needed == 0 {
			return true
		}
	}
	return false
}
