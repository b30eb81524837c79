package scope

import "time"

// Deprecation is when a forge stops serving one version of its runner.
// A zero time means that no date is set.
type Deprecation struct {
	Registration time.Time // from then on, it cannot register
	Runtime      time.Time // from then on, it is given no jobs
}
