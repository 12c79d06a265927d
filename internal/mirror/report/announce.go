package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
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
	holds   debouncer[rules.Problem]
	// openness has each source as it was last seen.
	openness map[rules.Ref]rules.Openness
}

type fanOut struct {
	created, updated, replaced, accounts int
	// deleted holds namespaces, and causes each different reason for that.
	deleted, causes []string
}

func (a *announcements) wrote(d plan.Decision) {
	a.mu.Lock()
	defer a.mu.Unlock()
	// An account that loses a pull secret may have no source left to name.
	switch f := a.fanOuts.touch(cmp.Or(d.Source, d.Mirror)); d.Action {
	case plan.Create:
		f.created++
	case plan.Update:
		if d.Account != nil {
			f.accounts++
		} else {
			f.updated++
		}
	case plan.Replace:
		f.replaced++
	case plan.Delete:
		if f.deleted = append(f.deleted, d.Mirror.Place()); !slices.Contains(f.causes, d.WhyUnwanted()) {
			f.causes = append(f.causes, d.WhyUnwanted())
		}
	case plan.None:
	}
}

// countUntold counts the sources that will get DeletionHeld or MirrorsDeleted.
func (a *announcements) countUntold() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	untold := len(a.holds.bursts)
	for _, f := range a.fanOuts.bursts {
		untold += min(1, len(f.value.deleted))
	}
	return untold
}

// Held takes the news that the deletion of a source's mirrors in one cluster is put off until the deadline.
func (r *Reporter) Held(cluster string, source rules.Ref, mirrors int, cause string, deadline time.Time) {
	r.news.mu.Lock()
	defer r.news.mu.Unlock()
	which, key := count(mirrors), source
	if key.Cluster = cluster; cluster != "" {
		which += " in the cluster " + cluster
	}
	*r.news.holds.touch(key) = rules.Problem{
		Reason: rules.DeletionHeld, Cause: fmt.Sprintf("the deletion of %s is held until %s (for each, %s)", which, deadline.UTC().Format(time.RFC3339), cause),
		Fix: fmt.Sprintf("undo the change to keep them, or to delete them now, run the command that this prints: reflector explain %s/%s -n %s",
			source.Kind.Singular(), source.Name, source.Namespace),
	}
}

// Checked takes each look at a source, and warns if it has just been opened to every namespace.
func (r *Reporter) Checked(ref rules.Ref) {
	source, _ := r.store.Object(ref)
	var now rules.Openness
	if source != nil && r.store.Scope().Reads(ref.Namespace) {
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
	if problem := rules.Opened(before, now); !problem.IsZero() {
		r.announce(ref, problem)
	}
}

// mayReturn picks a source that is missing while its mirrors wait, as it may be about to be made again.
func (r *Reporter) mayReturn(ref rules.Ref) bool {
	source, _ := r.store.Object(ref)
	return (source == nil || source.Foreign) && r.store.Reflected(ref)
}

// forgetDeletedSources drops those that did not return. No look at a source follows the deletion of its last mirror.
func (r *Reporter) forgetDeletedSources() {
	r.news.mu.Lock()
	defer r.news.mu.Unlock()
	maps.DeleteFunc(r.news.openness, func(ref rules.Ref, _ rules.Openness) bool {
		source, _ := r.store.Object(ref)
		return (source == nil || source.Foreign) && !r.store.Reflected(ref)
	})
}

// announce tells of something once. The source need not exist.
func (r *Reporter) announce(source rules.Ref, problem rules.Problem) {
	w := plan.Warning{Ref: source, Problem: problem, Occurred: time.Now()}
	if object, _ := r.store.Object(source); object != nil {
		w.UID = object.UID
	}
	r.tell(w)
}

// publishNews is for the sources whose news has paused, or for all if the run is over.
func (r *Reporter) publishNews(over bool) {
	holdQuiet, writeQuiet := settleTime, fanOutQuiet
	if over {
		holdQuiet, writeQuiet = 0, 0
	}
	r.news.mu.Lock()
	holds, fanOuts := r.news.holds.take(holdQuiet, 10*settleTime), r.news.fanOuts.take(writeQuiet, longestFanOut)
	r.news.mu.Unlock()

	for source, problem := range holds {
		source.Cluster = ""
		r.announce(source, problem)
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
			r.announce(source, rules.Problem{
				Reason: rules.MirrorsDeleted, Cause: fmt.Sprintf("deleted %s, in %s (for each, %s)", count(len(f.deleted)), plan.Enumerate(f.deleted), strings.Join(f.causes, ", or ")),
				Fix: "if that was not meant, undo the change, and they are made again",
			})
		}
		log.Info("wrote mirrors")
	}
}

func count(mirrors int) string {
	if mirrors == 1 {
		return "1 mirror"
	}
	return fmt.Sprint(mirrors, " mirrors")
}
