package watch

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
)

const (
	// absentName is listed to learn etcd's revision. A list of one name reads one key.
	absentName = "reflector-freshness-check"
	// frozenWait is a little under the 3 s that an API server waits for its own
	// cache to catch up, before it answers a list from etcd instead.
	frozenWait = 2500 * time.Millisecond
	// bookmarkLead is the most by which a watch's last bookmark precedes its end.
	bookmarkLead = 3 * time.Second
	// maxGoals is enough for a watch that lags, but is not yet stale.
	maxGoals = 8
	// spreadLists is how many lists it takes to reach each of several servers, where each request may go to any.
	// The chance that none reaches a given server of three is about 1 in 100.
	spreadLists = 12
	// decisiveLists lowers that chance to 2 in a million after a first miss, as a second miss is reported.
	decisiveLists = 32
	// hitsToTrust is the number of goals in a row that show that a watch and its list do reach the same server.
	hitsToTrust = 8
)

var (
	// errRewound means that the watch has passed changes which it will never deliver, as when
	// etcd has been restored. Only a list can tell how things stand.
	errRewound = errors.New("the server's history is not the one that was watched")
	// errUnproven is the first round in a row to miss its revision, which chance can cause.
	errUnproven = errors.New("the round ended short of etcd's revision")
)

// prover shows that the cache has reached etcd's present state.
//
// Early in a round it lists an absent name. The answer carries etcd's revision,
// and makes the API server bring its own cache up to that. The round's last
// bookmark must then reach the revision, which tests etcd, the server's cache
// and the stream together.
//
// Before Kubernetes 1.31, or on an old etcd, nothing makes the server's cache
// catch up, so a healthy watch may never get there. A prompt answer from etcd, in a round that ends
// on time, then has to do, unless a request has seen a version that the watch stays behind.
//
// A proxy may scatter requests over several servers, so that the list does nothing
// for the server that has the watch. So after a miss the list is sent many times over. If
// that helps, a prompt answer counts from then on, as long as each goal is reached within patience.
//
// Only the watcher's own goroutine uses it.
type prover struct {
	// list lists absentName, and returns the answer's version.
	list     func(context.Context, metav1.ListOptions) (version, error)
	progress func() (position, expected version)
	// fresh takes the time at which the cache is known to have been current.
	fresh   func(time.Time)
	check   *health.Check
	request kube.Request
	// leave moves to a new connection.
	leave              func()
	interval, patience time.Duration

	asked    time.Time
	question *question // nil unless a list is in flight
	// goals are the revisions that the watch has yet to reach, oldest first.
	goals []answer
	// failure is the last list's error, until its round ends.
	failure error
	// byBookmark is set once a bookmark has reached a goal, which shows that this server can.
	byBookmark bool
	// streamFailed is set while the last round did not end well.
	streamFailed bool
	// misses counts the rounds in a row that have ended short of a goal, with no excuse.
	misses int
	// scattered is positive while requests seem to be scattered. It counts down the goals that are reached at once.
	scattered int
}

// question is a list in flight.
type question struct {
	// position is the cache's when the list was sent.
	position version
	// due is when the answer is overdue, given how long the server queues requests.
	sent, due time.Time
	answer    chan answer
}

// answer is etcd's revision at a certain time.
type answer struct {
	revision version
	// read is when etcd had that revision, and at is when the answer came.
	read, at time.Time
	// slow means as slow as the answer of a frozen cache. overdue means that no queue explains that.
	slow, overdue bool
	// ahead is false if the cache was there already, which shows nothing of what the server can do.
	ahead bool
	err   error
}

// listed starts afresh from a whole list, which shows etcd's state at that time.
func (p *prover) listed(at time.Time) {
	p.asked = time.Time{}
	p.question = nil
	p.goals = nil
	p.streamFailed = false
	p.misses = 0
	p.fresh(at)
}

// roundOpened asks for etcd's revision, if that is due.
func (p *prover) roundOpened(ctx context.Context, r *round) error {
	select {
	case a := <-p.answer(): // It came while the round was queued.
		if err := p.answered(a); err != nil {
			return err
		}
	default:
	}
	if p.question != nil || time.Since(p.asked) < p.interval {
		return nil
	}
	q := &question{
		position: r.position,
		sent:     r.opened,
		due:      r.opened.Add(r.queued() + frozenWait),
		answer:   make(chan answer, 1),
	}
	p.question = q
	p.asked = r.opened
	for range p.listsToSend() - 1 {
		go func() { _, _ = p.list(ctx, metav1.ListOptions{}) }() // Only the servers' catching up matters.
	}
	go func() {
		revision, err := p.list(ctx, metav1.ListOptions{})
		q.answer <- answer{
			revision: revision,
			read:     r.readTime(q.sent, time.Now()),
			at:       time.Now(),
			slow:     time.Since(q.sent) > frozenWait,
			overdue:  time.Now().After(q.due),
			ahead:    revision > q.position,
			err:      err,
		}
	}()
	return nil
}

// waitedFor is the age of the oldest goal, or zero.
func (p *prover) waitedFor() time.Duration {
	if len(p.goals) == 0 {
		return 0
	}
	return time.Since(p.goals[0].at)
}

func (p *prover) lastGoal() answer { return p.goals[len(p.goals)-1] }

// toleratesMiss reports whether chance may well have kept the watch from its goals so far.
func (p *prover) toleratesMiss() bool { return p.scattered > 0 && p.waitedFor() < p.patience }

// listsToSend is more than one only in the last tries before the watcher would go stale.
func (p *prover) listsToSend() int {
	const tries = 3
	patienceIsEnding := p.scattered > 0 && p.waitedFor() >= p.patience-p.interval
	switch {
	case p.misses > tries:
		return 1
	case p.misses == 1:
		return decisiveLists
	case p.misses > 1, patienceIsEnding:
		return spreadLists
	default:
		return 1
	}
}

// answer returns nil, which blocks for ever, unless a list is in flight.
func (p *prover) answer() <-chan answer {
	if p.question == nil {
		return nil
	}
	return p.question.answer
}

// answered returns an error if the round should end now.
func (p *prover) answered(a answer) error {
	q := p.question
	p.question = nil
	p.failure = a.err
	if a.err != nil {
		return nil //nolint:nilerr // roundEnded reports it, so that the stream is not cut short.
	}
	if a.revision < q.position {
		return errRewound
	}
	if a.overdue {
		a.read = q.sent
		a.at = q.sent
	}
	p.goals = append(p.goals[max(0, len(p.goals)-maxGoals):], a)
	switch position, _ := p.progress(); {
	case a.overdue:
		return p.fail(kube.ErrServerBehind)
	case p.streamFailed:
		// Only an event, or the end of this round, shows that the stream works again.
	case position >= a.revision:
		p.delivered(position, false)
	case a.slow && (p.check.Proof() != health.ProofRevision || p.toleratesMiss()):
		p.fresh(a.read) // Behind a long queue, the end of this round would come too late.
	}
	return nil
}

// delivered takes the version of each event.
func (p *prover) delivered(v version, bookmark bool) {
	for len(p.goals) > 0 && p.goals[0].revision <= v {
		goal := p.goals[0]
		proof := health.ProofContact
		if goal.ahead {
			p.scattered = max(0, p.scattered-1)
		}
		if p.misses == 1 {
			p.scattered = hitsToTrust
		}
		p.misses = 0
		p.streamFailed = false
		p.byBookmark = p.byBookmark || bookmark && goal.ahead
		if goal.ahead || p.byBookmark {
			proof = health.ProofRevision
		}
		p.check.SetProof(proof)
		p.fresh(goal.read)
		p.goals = p.goals[1:]
	}
}

// roundFailed takes the news of a round that broke or hung.
func (p *prover) roundFailed() {
	p.streamFailed = true
	p.asked = time.Time{}
}

// roundEnded judges a round that the server ended on time.
func (p *prover) roundEnded(ctx context.Context, r *round) error {
	position, _ := p.progress()
	p.delivered(position, false) // A list may have brought the cache there.
	p.streamFailed = position < r.expected
	switch failure := p.failure; {
	case failure != nil:
		p.failure = nil
		p.asked = time.Time{}
		p.leave()
		return failure
	case p.question != nil && time.Now().After(p.question.due):
		p.question = nil
		return p.fail(kube.ErrServerBehind)
	case p.streamFailed:
		return p.fail(kube.ErrWatchBehind)
	case len(p.goals) == 0:
		return nil
	case !p.byBookmark:
		p.settleForContact()
		return nil
	case p.waitedFor() < bookmarkLead:
		return nil
	case p.toleratesMiss():
		p.scattered = hitsToTrust
		p.fresh(p.lastGoal().read)
		return nil
	default:
		return p.judgeMiss(ctx)
	}
}

// settleForContact gives up on the goals, and takes a prompt answer as the best evidence there is.
func (p *prover) settleForContact() {
	last := p.lastGoal()
	// A server that has kept up so far may have frozen just as a queue ended.
	mayBeFrozen := last.overdue || last.slow && p.check.Proof() == health.ProofRevision
	if !mayBeFrozen {
		p.fresh(last.read)
	}
	p.goals = nil
	p.byBookmark = false
	p.misses = 0
	p.check.SetProof(health.ProofContact)
}

// judgeMiss finds out why a server whose bookmarks have reached a goal before did not reach this one.
func (p *prover) judgeMiss(ctx context.Context) error {
	_, err := p.list(ctx, metav1.ListOptions{
		ResourceVersion:      p.goals[0].revision.String(),
		ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
	})
	switch class := kube.ClassOf(err); {
	case class == kube.ServerError, class == kube.Expired:
		// The server answered our list promptly, yet its cache is not there. So it does
		// not bring its cache up on demand, and the earlier bookmark was luck.
		p.settleForContact()
		return nil
	case err != nil:
		return err
	}
	p.misses++
	err = p.fail(kube.ErrWatchBehind)
	if p.misses == 1 {
		return errUnproven
	}
	return err
}

// fail leaves the server, and has the next round ask again.
func (p *prover) fail(cause error) error {
	p.asked = time.Time{}
	p.leave()
	return p.request.Explain(cause)
}
