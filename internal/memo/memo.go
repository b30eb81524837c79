// Package memo asks each question once during a single run.
package memo

import "sync"

// Map remembers an answer, or a failure, for each key. The zero Map is ready, and safe for concurrent use.
type Map[K comparable, V any] struct{ answers sync.Map }

// Get returns the answer for a key, calling ask only the first time.
func (m *Map[K, V]) Get(key K, ask func() (V, error)) (V, error) {
	answer, _ := m.answers.LoadOrStore(key, sync.OnceValues(ask))
	return answer.(func() (V, error))()
}
