// Package memo caches results for the length of a single run.
package memo

import "sync"

// Map keeps a value, or an error, for each key. The zero Map is ready, and safe for concurrent use.
type Map[K comparable, V any] struct{ answers sync.Map }

// Get returns the result for a key, calling load only the first time.
func (m *Map[K, V]) Get(key K, load func() (V, error)) (V, error) {
	answer, _ := m.answers.LoadOrStore(key, sync.OnceValues(load))
	return answer.(func() (V, error))()
}
