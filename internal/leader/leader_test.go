package leader_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"runnergate.io/runnergate/internal/leader"
	"runnergate.io/runnergate/internal/testbed/controlplane"
)

func TestElection(t *testing.T) {
	cluster, err := controlplane.Start(controlplane.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })

	for name, test := range map[string]func(seat){
		"the Lease is handed over only after the work has stopped": handsOver,
		"a leader that is cut off stops, and stands again":         survivesLosingTheLease,
		"work that fails is stopped whole, and started again":      restartsFailedWork,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "election-"}}
			require.NoError(t, cluster.Client.Create(t.Context(), namespace))
			test(seat{ControlPlane: cluster, t: t, namespace: namespace.Name})
		})
	}
}

func handsOver(s seat) {
	var holderAtTheEnd string
	slowToStop := manager.RunnableFunc(func(ctx context.Context) error {
		<-ctx.Done()
		time.Sleep(time.Second)
		holderAtTheEnd = s.holder()
		return nil
	})
	first := s.stand(slowToStop)
	s.await(first.working.Load)
	holder := s.holder()
	second := s.stand()
	s.await(func() bool { return second.requests.Load() > 1 })
	assert.Zero(s.t, second.terms.Load())

	first.stop()
	assert.Equal(s.t, holder, holderAtTheEnd)
	assert.NotEqual(s.t, holder, s.holder(), "the next leader would have to wait for the Lease to run out")
	s.await(second.working.Load)
}

func survivesLosingTheLease(s seat) {
	c := s.stand()
	s.await(c.working.Load)
	c.cutOff.Store(true)
	s.await(func() bool { return !c.working.Load() })
	c.cutOff.Store(false)
	s.await(c.working.Load)
	assert.EqualValues(s.t, 2, c.terms.Load())
}

func restartsFailedWork(s seat) {
	var failed atomic.Bool
	c := s.stand(manager.RunnableFunc(func(context.Context) error {
		if failed.CompareAndSwap(false, true) {
			return errors.New("the first time")
		}
		return nil
	}))
	s.await(func() bool { return c.terms.Load() == 2 && c.working.Load() })
}

// seat is a Lease to stand for.
type seat struct {
	*controlplane.ControlPlane
	t         *testing.T
	namespace string
}

func (s seat) await(condition func() bool) {
	s.t.Helper()
	require.Eventually(s.t, condition, 2*time.Minute, 50*time.Millisecond)
}

func (s seat) holder() string {
	var lease coordinationv1.Lease
	if err := s.Client.Get(
		context.Background(),
		client.ObjectKey{Namespace: s.namespace, Name: "runnergate"},
		&lease,
	); err != nil {
		s.t.Error(err)
	}
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

// candidate is both a replica's work and its way to the API server.
type candidate struct {
	network         http.RoundTripper
	cutOff, working atomic.Bool
	requests, terms atomic.Int32
	stop            func()
}

func (s seat) stand(moreWork ...manager.Runnable) *candidate {
	c, cfg := &candidate{}, rest.CopyConfig(s.Config)
	cfg.Wrap(func(network http.RoundTripper) http.RoundTripper {
		c.network = network
		return c
	})
	election, err := leader.NewElection(cfg, s.namespace, append(moreWork, c)...)
	require.NoError(s.t, err)
	ctx, cancel := context.WithCancel(s.t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		assert.NoError(s.t, election.Start(ctx))
	}()
	c.stop = func() {
		cancel()
		<-ended
	}
	s.t.Cleanup(c.stop)
	return c
}

func (c *candidate) Start(ctx context.Context) error {
	c.terms.Add(1)
	c.working.Store(true)
	<-ctx.Done()
	c.working.Store(false)
	return nil
}

func (c *candidate) RoundTrip(request *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	if c.cutOff.Load() {
		return nil, errors.New("cut off")
	}
	return c.network.RoundTrip(request)
}
