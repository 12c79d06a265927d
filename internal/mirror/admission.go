package mirror

import (
	"sync"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// alteredWrites remembers each write whose data a mutating webhook changed on the way in.
//
// The planner sees for itself a key that was only added. A changed or removed
// one looks like anyone's edit, and only the response to the write shows the difference.
type alteredWrites struct{ byMirror sync.Map }

func (a *alteredWrites) note(sent *plan.Object, stored *plan.Body) {
	if keys := sent.Body.Content.Altered(stored.Content); keys != nil {
		a.byMirror.Store(sent.Ref, plan.AlteredWrite{Sent: sent.Body.Digest, Stored: stored.Digest, Keys: keys})
	} else {
		a.forget(sent.Ref)
	}
}

func (a *alteredWrites) forget(mirror rules.Ref) { a.byMirror.Delete(mirror) }

// last implements plan.World's Altered.
func (a *alteredWrites) last(mirror rules.Ref) (plan.AlteredWrite, bool) {
	stored, _ := a.byMirror.Load(mirror)
	write, ok := stored.(plan.AlteredWrite)
	return write, ok
}
