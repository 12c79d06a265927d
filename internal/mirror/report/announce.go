package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

const (
	// fanOutQuiet is how long a source's writes must pause for their fan-out to be over. It outlasts a first retry.
	fanOutQuiet = 1200 * time.Millisecond
	// longestFanOut is how long they are gathered, if they never pause.
	longestFanOut = time.Minute
)

// announcements gathers what has happened to each source, so that a change gets one line and one Event.
type announcements struct {
	mu      sync.Mutex
	fanOuts debouncer[fanOut]
	holds   debouncer[struct{}]
	// openness has each source as it was last seen.
	openness map[object.Ref]rules.Openness
}

type fanOut struct {
	created, updated, replaced, accounts int
	// deleted holds namespaces, and causes holds each different reason for a deletion.
	deleted, causes []string
	waves           waveNews
}

func (a *announcements) wrote(d plan.Decision) {
	if d.MarksOnly() || d.Current.IsBackup() {
		return // No mirror's content has changed.
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	f := a.fanOuts.touch(d.Source)
	f.waves.add(d)
	switch d.Action {
	case plan.Create:
		f.created++
	case plan.Update:
		f.updated++
	case plan.Replace:
		f.replaced++
	case plan.Delete:
		f.deleted = append(f.deleted, d.Mirror.Place())
		if cause := d.WhyChanged(); !slices.Contains(f.causes, cause) {
			f.causes = append(f.causes, cause)
		}
	case plan.None:
	}
}

func (a *announcements) patched(account plan.Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// An account that loses a pull secret may have no source left to name.
	a.fanOuts.touch(cmp.Or(account.Source, account.Mirror)).accounts++
}

// countUntold counts the sources that will get an Event that is sent once.
func (a *announcements) countUntold() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	untold := len(a.holds.bursts)
	for _, f := range a.fanOuts.bursts {
		untold += min(1, len(f.value.deleted)+len(f.value.waves.updated)+len(f.value.waves.cutShort))
	}
	return untold
}

// Decided takes the last decision of a mirror's turn, for the changes that are held.
func (r *Reporter) Decided(d plan.Decision) {
	r.waiting.record(d)
	if isNews := r.held.record(d); !isNews {
		return
	}
	r.news.mu.Lock()
	defer r.news.mu.Unlock()
	source := d.Source
	source.Cluster = d.Mirror.Cluster // Each cluster's hold gets an Event of its own.
	r.news.holds.touch(source)
}

// Checked takes each look at a source, and warns if it has just been opened to every namespace.
func (r *Reporter) Checked(ref object.Ref) {
	source, _ := r.clusters.Hub.Object(ref)
	var now rules.Openness
	if source != nil && r.clusters.Hub.Scope().Reads(ref.Namespace) {
		now = source.Rules.Source.Openness()
	}
	r.news.mu.Lock()
	before := r.news.openness[ref]
	switch {
	case now != rules.Openness{}:
		r.news.openness[ref] = now
	case !r.mayReturn(ref):
		delete(r.news.openness, ref)
	}
	r.news.mu.Unlock()
	if opened := rules.Opened(before, now); !opened.IsZero() {
		r.announce(ref, opened)
	}
}

// mayReturn picks a source that is missing while its mirrors wait, as it may be about to be made again.
func (r *Reporter) mayReturn(ref object.Ref) bool {
	source, _ := r.clusters.Hub.Object(ref)
	return (source == nil || source.Foreign) && r.clusters.Hub.HasMirrors(ref)
}

// forgetDeletedSources drops the sources that did not return.
// No look at a source follows the deletion of its last mirror.
func (r *Reporter) forgetDeletedSources() {
	r.news.mu.Lock()
	defer r.news.mu.Unlock()
	maps.DeleteFunc(r.news.openness, func(ref object.Ref, _ rules.Openness) bool {
		source, _ := r.clusters.Hub.Object(ref)
		return (source == nil || source.Foreign) && !r.clusters.Hub.HasMirrors(ref)
	})
}

// announce tells of something once. The source need not exist.
func (r *Reporter) announce(source object.Ref, news problem.Problem) {
	w := plan.Warning{Ref: source, Problem: news, Occurred: time.Now()}
	if o, _ := r.clusters.Hub.Object(source); o != nil {
		w.UID = o.UID
	}
	r.tell(w)
}

// publishNews is for the sources whose news has paused, or for all if the run is over.
func (r *Reporter) publishNews(over bool) {
	holdQuiet := settleTime
	writeQuiet := fanOutQuiet
	if over {
		holdQuiet = 0
		writeQuiet = 0
	}
	r.news.mu.Lock()
	holds := r.news.holds.take(holdQuiet, 10*settleTime)
	fanOuts := r.news.fanOuts.take(writeQuiet, longestFanOut)
	r.news.mu.Unlock()

	for source := range holds {
		cluster := source.Cluster
		source.Cluster = ""
		if held := r.held.deletionHeld(sourceIn{cluster, source}); !held.IsZero() {
			r.announce(source, held)
		}
	}
	for source, f := range fanOuts {
		log := r.config.Log.With("kind", source.Kind.Singular(), "source", source.Path(),
			"created", f.created, "updated", f.updated, "replaced", f.replaced, "deleted", len(f.deleted))
		if f.accounts > 0 {
			log = log.With("serviceAccounts", f.accounts)
		}
		if f.deleted != nil {
			slices.Sort(f.deleted)
			log = log.With("deletedIn", strings.Join(f.deleted, ","))
			r.announce(source, problem.MirrorsDeleted(f.deleted, f.causes))
		}
		log.Info("wrote mirrors")
		for _, event := range f.waves.events() {
			r.announce(source, event)
		}
	}
}
