//go:build !faults

package mirror

import "github.com/reflector/reflector/internal/mirror/queue"

func injectFault(queue.Item) {}
