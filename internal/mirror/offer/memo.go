package offer

import "sync"

// memo works out the answer for each key once, however many goroutines ask. The zero memo is ready for use.
type memo[T any] struct {
	mu      sync.Mutex
	answers map[string]func() T
}

func (m *memo[T]) get(key string, compute func() T) T {
	m.mu.Lock()
	answer, known := m.answers[key]
	if !known {
		if m.answers == nil {
			m.answers = map[string]func() T{}
		}
		answer = sync.OnceValue(compute)
		m.answers[key] = answer
	}
	m.mu.Unlock()
	return answer()
}
