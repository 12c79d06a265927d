//go:build faults

package mirror

// injectFault lets the tests, which alone build with this tag, break a worker
// by naming a namespace.
func injectFault(it item) {
	if it.task != checkMirror {
		return
	}
	switch it.key.Namespace {
	case "fault-panic":
		panic("injected")
	case "fault-wedge":
		select {}
	}
}
