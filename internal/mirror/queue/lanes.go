package queue

import (
	"container/list"
	"slices"

	"github.com/reflector/reflector/internal/object"
)

// lane holds the ready entries of one source or namespace, oldest first.
type lane struct {
	name    object.Ref
	waiting []*entry
	// held counts the turns in flight. A lane is forgotten once it has neither turns nor entries.
	held int
	// inRing is nil while nothing waits. inNew is nil once the lane has had a turn.
	inRing, inNew *list.Element
}

// lanes takes from each lane in turn. Every other pick goes instead to the lane that
// has just begun to wait, so that a fresh change need not wait for a thousand others.
type lanes struct {
	byName map[object.Ref]*lane
	// ring has every lane with entries, next turn first. newest has the lanes that have had no turn, newest first.
	ring, newest list.List
	length       int
	preferNew    bool
}

func (ls *lanes) push(e *entry, name object.Ref) {
	l := ls.lane(name)
	if l.inRing == nil {
		l.inRing = ls.ring.PushBack(l)
		l.inNew = ls.newest.PushFront(l)
	}
	e.lane = l
	l.waiting = append(l.waiting, e)
	ls.length++
}

func (ls *lanes) lane(name object.Ref) *lane {
	if ls.byName[name] == nil {
		ls.byName[name] = &lane{name: name}
	}
	return ls.byName[name]
}

// pop takes the next entry of a lane that may have a turn, or returns nil.
func (ls *lanes) pop(mayGo func(*lane) bool) *entry {
	order := []*list.List{&ls.ring}
	ls.preferNew = !ls.preferNew
	if ls.preferNew {
		order = []*list.List{&ls.newest, &ls.ring}
	}
	for _, candidates := range order {
		for element := candidates.Front(); element != nil; element = element.Next() {
			if l, _ := element.Value.(*lane); mayGo(l) {
				e := l.waiting[0]
				l.waiting[0] = nil
				l.waiting = l.waiting[1:]
				ls.served(l)
				return e
			}
		}
	}
	return nil
}

func (ls *lanes) remove(e *entry) {
	e.lane.waiting = slices.DeleteFunc(e.lane.waiting, func(other *entry) bool { return other == e })
	ls.served(e.lane)
	ls.tidy(e.lane)
}

// served sends the lane to the back, after one of its entries has left.
func (ls *lanes) served(l *lane) {
	ls.length--
	if l.inNew != nil {
		ls.newest.Remove(l.inNew)
		l.inNew = nil
	}
	ls.ring.MoveToBack(l.inRing)
	if len(l.waiting) == 0 {
		ls.ring.Remove(l.inRing)
		l.inRing = nil
		l.waiting = nil
	}
}

func (ls *lanes) tidy(l *lane) {
	if l.held == 0 && l.inRing == nil && ls.byName[l.name] == l {
		delete(ls.byName, l.name)
	}
}
