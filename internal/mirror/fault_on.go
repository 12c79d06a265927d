//go:build faults

package mirror

import "github.com/reflector/reflector/internal/mirror/queue"

// injectFault lets the tests, which alone build with this tag, break a worker
// by naming a namespace.
func injectFault(it queue.Item) {
	if it.Task != queue.SyncMirror {
		return
	}
	switch it.Ref.Namespace {
	case "fault-panic":
		panic("injected")
	case "fault-wedge":
		select {}
	}
}
