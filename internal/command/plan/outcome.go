package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reflector/reflector/internal/command/simulation"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// This file reads the parts of a Forecast off a simulation.

// changesOf lists the writes wave by wave, and then in the order of their Refs.
func changesOf(s *simulation.Simulation) []Change {
	changes := []Change{}
	for _, d := range s.Writes {
		why := d.WhyWritten()
		if grace := s.Graces[d.Mirror]; grace != "" && d.Withheld.Action == plan.None {
			why += " (after " + grace + ")"
		}
		wave, when := waveOf(s, d)
		if wave != 0 {
			why += ", in " + when
		}
		actions := []plan.Action{d.Action}
		if simulation.KeptByFinalizer(d) {
			actions = []plan.Action{plan.Delete}
		} else if d.Action == plan.Replace {
			actions = []plan.Action{plan.Delete, plan.Create}
		}
		for _, action := range actions {
			changes = append(changes, Change{Action: action, Ref: d.Mirror, Source: d.Source, Why: why, Wave: wave})
		}
	}
	for _, d := range s.Writes {
		changes = append(changes, backupChanges(d)...)
	}
	for _, d := range s.Patches {
		changes = append(changes, Change{Action: plan.Update, Ref: d.Mirror, Source: d.Source, Why: d.Explain().Why})
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Wave, b.Wave), object.CompareRefs(a.Ref, b.Ref))
	})
	return changes
}

// waveOf gives the wave that a write would wait for, as a number and in words. The number is 0 if there is none.
func waveOf(s *simulation.Simulation, d plan.Decision) (number int, when string) {
	for link := range plan.EarlierLinks(s.World, d.Mirror) {
		if d.GoesInWave() || d.Reason != plan.ContentDiffers {
			break
		}
		d = s.Last[link]
	}
	if !d.GoesInWave() {
		return 0, ""
	}
	number = d.Schedule.Wave
	when = d.Waves().Name(number)
	if number > 1 {
		when += ", " + d.Waves().Wait.String() + " after the one before"
	}
	return number, when
}

// deletes reports whether a mirror that the filter admits would go for good.
func deletes(s *simulation.Simulation, filter *survey.Filter) bool {
	return slices.ContainsFunc(s.Writes, func(d plan.Decision) bool {
		return d.Action == plan.Delete && !d.Current.IsBackup() && filter.AdmitsMirror(d.Mirror, d.Source)
	})
}

// backupChanges lists the writes to the backup that a replacement needs, if it needs one.
func backupChanges(d plan.Decision) []Change {
	if !d.NeedsBackup() {
		return nil
	}
	create := Change{Action: plan.Create, Ref: plan.BackupRef(d.Mirror), Source: d.Source}
	create.Why = "it keeps what others have put on " + d.Mirror.Name + ", while that is replaced"
	if simulation.KeptByFinalizer(d) {
		return []Change{create}
	}
	remove := create
	remove.Action = plan.Delete
	return []Change{create, remove}
}

// holdReasons are the reasons to keep a mirror's data that a row tells of, beside the mirror's being in use.
var holdReasons = []plan.Reason{
	plan.BrokenValue, plan.TemplateFails, plan.SourcePaused, plan.InvalidWaves,
}

// holdsOf lists, in order, the mirrors that would keep their data.
func holdsOf(s *simulation.Simulation) (held []Hold) {
	for _, ref := range slices.SortedFunc(maps.Keys(s.Last), object.CompareRefs) {
		if d := s.Last[ref]; slices.Contains(holdReasons, d.Reason) || d.State() == plan.InUse {
			held = append(held, Hold{Ref: ref, Source: d.Source, Why: d.Explain().Why})
		}
	}
	return held
}

// problemsOf lists the Warnings that would last once all is played: of the objects, and of whatever else has a status.
func problemsOf(s *simulation.Simulation, objects []object.Ref) (found []survey.Problem) {
	subjects := slices.Clone(objects)
	statuses := map[object.Ref][]plan.Status{}
	for _, d := range s.Last {
		for _, status := range d.Statuses() {
			subject := status.Subject()
			subjects = append(subjects, subject)
			statuses[subject] = append(statuses[subject], status)
		}
	}
	for _, subject := range object.SortRefs(subjects) {
		found = append(found, survey.Problems(s.World, subject, statuses[subject])...)
	}
	return found
}
