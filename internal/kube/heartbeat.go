package kube

import "context"

// Heartbeat hears that a goroutine is making progress, so that a slow server is not taken for a wedged goroutine.
type Heartbeat interface {
	// Beat says that the goroutine will beat or pause again before the longest request could time out.
	Beat()
	// Pause says that the goroutine waits for other goroutines, which have heartbeats of their own.
	Pause()
}

type heartbeatKey struct{}

// WithHeartbeat makes each Call under the context beat. Only one goroutine may use the context.
func WithHeartbeat(ctx context.Context, h Heartbeat) context.Context {
	return context.WithValue(ctx, heartbeatKey{}, h)
}

// Beat is for the context's Heartbeat, if it has one.
func Beat(ctx context.Context) {
	if h, ok := ctx.Value(heartbeatKey{}).(Heartbeat); ok {
		h.Beat()
	}
}

// Waiting pauses the context's Heartbeat, if it has one, until done is called.
func Waiting(ctx context.Context) (done func()) {
	h, ok := ctx.Value(heartbeatKey{}).(Heartbeat)
	if !ok {
		return func() {}
	}
	h.Pause()
	return h.Beat
}
