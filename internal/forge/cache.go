package forge

import "github.com/maypok86/otter/v2"

const maxCached = 10_000

// NewCache returns a map of bounded size that starts no goroutine or timer.
func NewCache[K comparable, V any]() *otter.Cache[K, V] {
	return otter.Must(&otter.Options[K, V]{MaximumSize: maxCached, Executor: func(upkeep func()) { upkeep() }})
}
