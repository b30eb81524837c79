package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/e2e/faultproxy"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// badAnswer is a fault, and the reason that users must be given for it.
type badAnswer struct {
	name   string
	fault  faultproxy.Fault
	reason string
}

func badAnswers(otherHost string) []badAnswer {
	return []badAnswer{
		{"429", faultproxy.JSON(http.StatusTooManyRequests), "rate limit"},
		{"500", faultproxy.JSON(http.StatusInternalServerError), "HTTP 500"},
		{"503", faultproxy.HTML(http.StatusServiceUnavailable), "HTTP 503"},
		{"HTML", faultproxy.HTML(http.StatusOK), "did not come from the forge"},
		{"a proxy's 404 page", faultproxy.HTML(http.StatusNotFound), "404"},
		{"a proxy's 404 in JSON", faultproxy.JSON(http.StatusNotFound), "404"},
		{"404 without the Authorization header", faultproxy.Anonymous, "refused the credential"},
		{"an endless stream", faultproxy.Endless(256 << 10), "over the limit"},
		{"an endless trickle", faultproxy.Endless(1), "in time"},
		{"a redirect to another host", faultproxy.Redirect(otherHost), "redirect"},
		{"nothing", faultproxy.Drop, "could not be reached"},
	}
}

// startOtherHost returns the URL of a server that nobody may call.
func startOtherHost(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a redirect to another host was followed: %s %s", r.Method, r.URL)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func badAnswerTests(otherHost string) map[string]func(*faultCase) {
	tests := map[string]func(*faultCase){}
	for _, bad := range badAnswers(otherHost) {
		tests["the forge answers "+bad.name] = func(l *faultCase) {
			l.proxy.Set(bad.fault)
			l.assertOutage(bad.reason, func() {
				// Scopes are found again, but the call for a token goes on failing.
				l.proxy.Set(faultproxy.Only("/registration-token", bad.fault))
				l.awaitVerdicts()
				l.assertNoToken(l.t, l.launch(spareScope, "token-unavailable"))
				l.awaitRound()
				l.proxy.Set(faultproxy.None)
			})
		}
	}
	return tests
}

// assertOutage checks what runnergate does while the forge gives no usable answer, and after it recovers.
func (l *faultCase) assertOutage(reason string, end func()) {
	l.t.Helper()
	for _, replica := range l.Replicas() {
		l.assertVerdict(l.t, replica, orphanScope, "^scope-unverified")
		// Once its cached answer expires, the traffic meets the fault too.
		eventually(l.t, func(c *assert.CollectT) { l.assertVerdict(c, replica, steadyScope, "^scope-unverified: .*"+reason) })
	}
	waiting := l.launch(spareScope, "scope-unverified", "token-unavailable")
	l.awaitRound()
	l.assertNoToken(l.t, waiting)

	end()
	l.awaitVerdicts()
	l.awaitToken(waiting, l.env.tokens[spareScope])
}

func forgeIsKilled(l *faultCase) {
	l.Gitea.Stop()
	l.assertOutage("could not be reached", func() { require.NoError(l.t, l.Gitea.Restart()) })
}

// forgeHangs counts calls. A review that waited for the deadline would have a call
// to itself, and that call would be over before the next review began.
func forgeHangs(l *faultCase) {
	l.proxy.Set(faultproxy.Hang)
	l.assertOutage("in time", func() {
		const reviews = 40
		for i, replica := range l.Replicas() {
			repeated, distinct := fmt.Sprintf("acme/repeated%d", i), fmt.Sprintf("acme/distinct%d-", i)
			for n := range 8 {
				l.assertVerdict(l.t, replica, fmt.Sprint(distinct, n), "^scope-unverified")
			}
			assert.Greater(l.t, l.proxy.Open(distinct), 1, "reviews wait for their calls to end")
			for range reviews {
				l.assertVerdict(l.t, replica, repeated, "^scope-unverified")
			}
			assert.LessOrEqual(l.t, l.proxy.Calls(repeated), reviews/8, "reviews wait for their calls to end")
		}
		l.proxy.Set(faultproxy.None)
	})
}

func forgeIsSlowForOneScope(l *faultCase) {
	l.proxy.Set(faultproxy.Only(spareScope, faultproxy.Hang))
	waiting := l.launch(spareScope, "scope-unverified", "token-unavailable")
	for _, replica := range l.Replicas() {
		// Other scopes get their verdicts, even while a call about this one is open.
		eventually(l.t, func(c *assert.CollectT) {
			l.assertVerdict(c, replica, spareScope, "^scope-unverified")
			l.assertVerdict(c, replica, orphanScope, "^denied$")
			assert.Positive(c, l.proxy.Open(spareScope))
		})
	}
	other := l.repository(l.t)
	token := l.env.registrationToken(l.t, other)
	l.awaitToken(l.launch(other), token)

	l.proxy.Set(faultproxy.None)
	l.awaitToken(waiting, l.env.tokens[spareScope])
}

func credentialIsRevoked(l *faultCase) {
	require.NoError(l.t, l.Gitea.RevokeToken(giteaserver.Admin, l.credential()))
	l.assertOutage("refused the credential", l.replaceCredential)
}

func credentialIsRotated(l *faultCase) {
	old := l.credential()
	l.replaceCredential()
	l.awaitRound()
	require.NoError(l.t, l.Gitea.RevokeToken(giteaserver.Admin, old))
	l.awaitVerdicts()
	l.awaitToken(l.launch(spareScope), l.env.tokens[spareScope])
	assert.Zero(l.t, l.metric(l.t, "runnergate_forge_requests_total",
		map[string]string{"forge": l.forge.Name, "result": "refused"}))
}

func (l *faultCase) credential() string {
	token, err := os.ReadFile(l.forge.TokenFile)
	require.NoError(l.t, err)
	return string(token)
}

// replaceCredential swaps the case's token file in one step, as the kubelet does.
func (l *faultCase) replaceCredential() {
	token, err := l.Gitea.CreateToken(giteaserver.Admin, "all")
	require.NoError(l.t, err)
	next, err := l.WriteFile(l.name+"-token", l.env.trackSecret(token))
	require.NoError(l.t, err)
	require.NoError(l.t, os.Rename(next, l.forge.TokenFile))
}
