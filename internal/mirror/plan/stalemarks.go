package plan

import "github.com/reflector/reflector/internal/annotation"

// Some marks of a direct mirror describe its last fill. Another controller, such as an earlier release after a
// rollback, fills the mirror and leaves those marks in place. This file tells when that has happened.

// fillMarks would then name the wrong keys as ours, and the wrong source. Without them, the managed fields decide.
var fillMarks = []annotation.Key{annotation.ReflectedData, annotation.ReflectedOrigin, annotation.ReflectedVia}

// HasStaleMarks reports whether reflected-at has moved past reflected-data-at, which each of our writes renews.
func (o *Object) HasStaleMarks() bool {
	if annotation.ReflectedOrigin.In(o.Annotations) == "" {
		return false
	}
	_, asOf := o.readDataAgeMark()
	return !asOf.IsZero() && asOf.Before(o.WrittenAt())
}

// ForgetStaleMarks is for an object that is not yet shared. Its next write then renews those marks, or removes them.
func (o *Object) ForgetStaleMarks() {
	for _, mark := range fillMarks {
		delete(o.Annotations, string(mark))
	}
}
