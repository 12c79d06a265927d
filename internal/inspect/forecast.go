package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// Forecast is every write that the controller would make now.
type Forecast struct {
	Changes []Change `json:"changes"`
}

// Change is one write. A replacement is a delete and a create.
type Change struct {
	Action plan.Action `json:"action"`
	Ref
	Source Ref    `json:"source"`
	Why    string `json:"why"`
}

// TakeForecast lists the view, and plays the planner's decisions to their end.
func TakeForecast(ctx context.Context, view *store.View, filter Filter) (*Forecast, error) {
	forecast := &Forecast{Changes: []Change{}}
	return forecast, surveyAll(ctx, view, filter, func(s *store.Store, decisions []plan.Decision) error {
		r := &rehearsal{Store: s, written: map[rules.Key]*plan.Object{}, settled: sets.New[rules.Key]()}
		for _, d := range decisions {
			if err := r.settle(ctx, d.Mirror); err != nil {
				return err
			}
		}
		changes := slices.DeleteFunc(r.changes, func(c Change) bool { return !filter.admits(c.key(), c.Source.key()) })
		slices.SortStableFunc(changes, func(a, b Change) int { return rules.CompareKeys(a.key(), b.key()) })
		forecast.Changes = append(forecast.Changes, changes...)
		return nil
	})
}

// rehearsal is the cluster as it would be after the changes so far.
type rehearsal struct {
	*store.Store
	// written holds nil for a deleted object.
	written map[rules.Key]*plan.Object
	settled sets.Set[rules.Key]
	changes []Change
}

// Object implements plan.World.
func (r *rehearsal) Object(key rules.Key) (*plan.Object, bool) {
	if object, ok := r.written[key]; ok {
		return object, true
	}
	return r.Store.Object(key)
}

// MissingSince implements plan.World. A deletion is worth showing before its grace has passed.
func (r *rehearsal) MissingSince(rules.Key) time.Time { return time.Time{} }

// settle takes a chain from its top, as the controller does.
func (r *rehearsal) settle(ctx context.Context, key rules.Key) error {
	if r.settled.Has(key) {
		return nil
	}
	r.settled.Insert(key)
	if object, _ := r.Object(key); object != nil && object.Rules.Mirror != nil && object.Rules.Mirror.Valid() {
		if err := r.settle(ctx, object.Rules.Mirror.Source); err != nil {
			return err
		}
	}
	// The most is a deletion, and then another source's create.
	for range 2 {
		d, err := r.Judge(ctx, r, key)
		if err != nil || !d.Action.Writes() {
			return err
		}
		r.apply(d)
	}
	return nil
}

func (r *rehearsal) apply(d plan.Decision) {
	why := whyWritten(d)
	if d.From == nil && r.Scope().DeleteGrace > 0 {
		why += " (after --delete-grace)"
	}
	note := func(action plan.Action) {
		r.changes = append(r.changes, Change{action, refTo(r.Kind(), d.Mirror), refTo(r.Kind(), d.Source), why})
	}
	if d.Action.Deletes() {
		note(plan.Delete)
		r.written[d.Mirror] = nil
		if len(d.Present.Finalizers) > 0 {
			lingering := *d.Present
			lingering.Deleting, r.written[d.Mirror] = true, &lingering
		}
	}
	switch {
	case d.Action == plan.Update:
		note(plan.Update)
	case d.Action != plan.Delete && r.written[d.Mirror] == nil:
		note(plan.Create)
	default:
		return
	}
	object := plan.Stamp(d, time.Now())
	object.Rules = rules.Parse(object.Key, object.Annotations)
	r.written[d.Mirror] = object
}

func whyWritten(d plan.Decision) string {
	switch {
	case d.Action == plan.Create:
		return "it is missing"
	case d.Action == plan.Delete && d.From == nil:
		return "its source is gone"
	case d.Action == plan.Delete:
		return cmp.Or(d.Ruling.Rule, rules.AutoEnabled).Name() + " no longer wants it"
	case d.Action == plan.Replace && d.Present.Body.Type != d.Desired.Body.Type:
		return "its type must change"
	case d.Action == plan.Replace:
		return "it is immutable, and holds other content"
	case d.Differs():
		return "it holds other content"
	default:
		return "its copied labels or annotations differ"
	}
}

// Print lists every change.
func (f *Forecast) Print(p *Page) {
	if len(f.Changes) == 0 {
		p.line(good, "No changes.")
		return
	}
	tones := map[plan.Action]tone{plan.Create: good, plan.Update: wary, plan.Delete: bad}
	counts := map[plan.Action]int{}
	var rows []row
	for _, c := range f.Changes {
		counts[c.Action]++
		rows = append(rows, row{tones[c.Action], []string{string(c.Action), c.Kind.Singular(), c.Namespace, c.Name, c.Source.key().String(), c.Why}})
	}
	p.table([]string{"ACTION", "KIND", "NAMESPACE", "NAME", "SOURCE", "WHY"}, rows)
	p.line(plain)
	p.line(bold, fmt.Sprintf("%d to create, %d to update, %d to delete.", counts[plan.Create], counts[plan.Update], counts[plan.Delete]))
}
