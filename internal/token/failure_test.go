package token_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/token"
)

func TestAFullQuotaIsNamedAsTheCause(t *testing.T) {
	for _, name := range []corev1.ResourceName{"secrets", "count/secrets"} {
		r := newFixture(t, config.Enforce)
		none := corev1.ResourceList{name: resource.MustParse("0")}
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "limits"}}
		quota.Spec.Hard = none
		require.NoError(t, r.Create(t.Context(), quota))
		quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
		require.NoError(t, r.Status().Update(t.Context(), quota))
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			probe := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: "probe"}}
			assert.ErrorContains(c, r.Create(t.Context(), probe, client.DryRunAll), "exceeded quota")
		}, time.Minute, 50*time.Millisecond)

		assert.EqualError(t, r.keeper("acme/*").Ensure(t.Context(), r.namespace, widgets), "the Secret runnergate-tokens "+
			"could not be created, because the namespace's ResourceQuota for Secrets is used up")
	}
}

// panicking is a client that calls a hook before each list and patch.
type panicking struct {
	client.Client
	before func(call string)
}

func (p panicking) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	p.before("list")
	return p.Client.List(ctx, list, options...)
}

func (p panicking) Patch(ctx context.Context, o client.Object, patch client.Patch, opts ...client.PatchOption) error {
	p.before("patch")
	return p.Client.Patch(ctx, o, patch, opts...)
}

func TestTheSweepLogsAndSurvivesAPanic(t *testing.T) {
	for _, place := range []string{"list", "pods", "clock", "forge", "patch"} {
		t.Run(place, func(t *testing.T) {
			r := newFixture(t, config.Enforce)
			r.pod(widgets)
			armed := false
			before := func(call string) {
				if armed && call == place {
					panic("hunter2")
				}
			}
			r.forgejo.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
				before("forge")
				next.ServeHTTP(w, request)
			})
			k := r.keeper("acme/*", func(o *token.Options) {
				o.Cached, o.Live = panicking{r, before}, panicking{r, before}
				o.Now = func() time.Time { before("clock"); return r.now() } // only a worker reads it here
				o.Pods = func(ctx context.Context, namespace string) ([]*facts.TokenRefs, error) {
					before("pods")
					return r.pods(ctx, namespace)
				}
			})
			armed = true
			err := k.Sweep(t.Context())
			assert.Regexp(t, "recovered from a panic.*failure_test.go", fmt.Sprint(r.log))
			assert.NotContains(t, fmt.Sprint(r.log, err, k.Problem(r.namespace, widgets.Key())), "hunter2")

			armed = false
			r.sweep(k)
			assert.Equal(t, "acme/widgets", r.forgejo.ScopeOf(r.value(widgets)))
		})
	}
}
