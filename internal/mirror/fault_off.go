//go:build !faults

package mirror

func injectFault(item) {}
