package webhook

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/policy"
)

const (
	listInterval = 200 * time.Millisecond
	listBurst    = 5
	listTimeout  = 3 * time.Second
)

// Namespaces finds the mode of the namespace that a review names. The path of the
// request is only a hint, because anyone who can reach the port can choose it.
type Namespaces struct {
	modes        policy.Modes
	cached, live client.Reader
	lists        singleflight.Group
	limiter      *rate.Limiter
}

// NewNamespaces takes a cache of the labelled namespaces, and a client that reads from the API server.
func NewNamespaces(modes policy.Modes, cached, live client.Reader) *Namespaces {
	limiter := rate.NewLimiter(rate.Every(listInterval), listBurst)
	return &Namespaces{modes: modes, cached: cached, live: live, limiter: limiter}
}

// mode answers from the cache if that agrees with the path. If not, the label may have just changed.
func (n *Namespaces) mode(ctx context.Context, name string, fromPath config.Mode) (config.Mode, error) {
	expected := n.modes.WithLabel(name, fromPath)
	if expected == "" {
		return "", nil // no label gives this namespace a mode
	}
	var namespace corev1.Namespace
	if n.cached.Get(ctx, client.ObjectKey{Name: name}, &namespace) == nil && n.modes.Of(&namespace) == expected {
		return expected, nil
	}
	// One list answers every review that is waiting, so made-up names cannot crowd out a real one.
	// A list that was already under way may have missed the change.
	for asked := time.Now(); ctx.Err() == nil; {
		shared, err, _ := n.lists.Do("", n.list)
		if list := shared.(modeList); !list.started.Before(asked) {
			return list.modes[name], err
		}
	}
	return "", ctx.Err()
}

type modeList struct {
	started time.Time
	modes   map[string]config.Mode
}

// list has its own timeout, so that a caller who hangs up does not fail the others.
func (n *Namespaces) list() (any, error) {
	time.Sleep(n.limiter.Reserve().Delay())
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	started := time.Now()
	modes, err := n.modes.List(ctx, n.live)
	return modeList{started, modes}, err
}
