package watch

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflector/reflector/internal/kube"
)

// A round is replayed only if it brought at most this many bytes, and this many events about bare objects.
// Beyond that, a replay would double what a busy cluster sends.
const (
	replayBytes      = 32 << 10
	replayBareEvents = 4
	// anchorBytes is the largest event that is worth receiving again in every round.
	anchorBytes = 8 << 10
)

// resumePoint says where each round starts. Only the watcher's own goroutine uses it.
//
// After a quiet round, the next one starts where that began. So each event comes twice,
// and one that was lost on the way is made up for.
//
// Every round also starts before the last event, its anchor. History is one line, so a server that
// still has that event has all earlier ones. A server that goes past it has been restored from a backup.
type resumePoint struct {
	next version
	// last is the newest event since the watch began from a list. anchored is set if that is fit to be the anchor.
	last     keyVersion
	anchored bool
	// unbroken is set while the last round has ended on time, so that the server cannot have been away.
	unbroken bool
	// unopened counts the rounds in a row that the server has not begun.
	unopened int
}

// traffic measures the events of a round that were not replays.
type traffic struct{ bytes, bareEvents int }

func (t traffic) quiet() bool { return t.bytes <= replayBytes && t.bareEvents <= replayBareEvents }

// begin takes a round that has the cache's position.
func (p *resumePoint) begin(r *round, justListed bool) {
	if justListed || max(p.next, p.last.version) > r.position {
		*p = resumePoint{next: r.position, unopened: p.unopened}
	}
	r.followsOn = p.unbroken
	p.unbroken = false
	r.start = p.next
	r.delivered = p.next
	r.from = p.next
	if p.anchored {
		r.anchor = p.last
		r.from = min(r.from, p.last.version-1)
	}
}

// dropAnchor takes a round that got a 410. It reports whether that may only mean that the anchor has
// aged out of the server's history, as it does where a selector or a namespace hides most events.
func (p *resumePoint) dropAnchor(r *round) bool {
	if !r.followsOn || r.from == r.start || r.anchor.version == 0 {
		return false
	}
	p.anchored = false
	return true
}

// note takes each event but the bookmarks.
func (p *resumePoint) note(r *round, event keyVersion, size int, bare bool) {
	if event.version <= p.last.version {
		return
	}
	p.last = event
	p.anchored = size <= anchorBytes
	r.news.bytes += size
	if bare {
		r.news.bareEvents++
	}
}

// end takes a round that has ended in any way.
func (p *resumePoint) end(r *round) {
	p.unopened++
	if !r.opened.IsZero() {
		p.unopened = 0
	}
	p.next = r.delivered
	if r.news.quiet() {
		p.next = min(r.delivered, r.position)
	}
}

// endedOnTime follows end for a round that has delivered all that the server had.
func (p *resumePoint) endedOnTime(r *round) {
	p.next = max(p.next, r.position)
	p.unbroken = true
}

// unsafeAfter reports whether the server has just gone away, and no anchor could tell if it comes back restored.
func (p *resumePoint) unsafeAfter(err error) bool {
	class := kube.ClassOf(err)
	away := class.Transient() && class != kube.Throttled && class != kube.Unauthorized
	return away && p.unopened == 1 && !p.anchored
}

// skipsAnchor takes each event and each bookmark, which has no key.
func (r *round) skipsAnchor(event keyVersion) bool {
	anchor := r.anchor
	if anchor.version == 0 || event.version < anchor.version {
		return false
	}
	r.anchor = keyVersion{}
	return event != anchor
}

// sizeOf is the size in protobuf. For a custom resource, that counts only the metadata.
func sizeOf(o runtime.Object) int {
	if sized, ok := o.(interface{ Size() int }); ok {
		return sized.Size()
	}
	return 0
}
