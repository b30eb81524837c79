//go:build node

package node_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	gh "github.com/google/go-github/v93/github"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/forge/forgetest"
)

// githubRunner fills in testdata/github-runner.yaml.
type githubRunner struct {
	URL             string
	RegistrationURL string
	Repository      string
	Token           string // a literal, as legacy ARC's webhook writes it
}

func TestIncidentExpiredToken(t *testing.T) {
	t.Parallel()
	without, with := newNamespace(t, "expired-literal"), newNamespace(t, "expired-token").gate("enforce")
	require.NoError(t, github.CreateRepo("acme/late"))
	runner := githubRunner{
		URL: github.URL, RegistrationURL: github.URL + forgetest.RegistrationPath, Repository: "acme/late",
	}
	literal := runner
	literal.Token = mint(t, "acme", "late")

	t.Log("Two runners start with good tokens, but first get to use them an hour later.")
	waiting, release := holdRegistrations(t)
	require.NoError(t, without.apply("github-runner.yaml", literal).Err)
	require.NoError(t, with.apply("github-runner.yaml", runner).Err)
	eventually(t, "both to present a good token", func(c *assert.CollectT) { assert.EqualValues(c, 2, waiting.Load()) })
	late := with.awaitLog("Registering")
	github.Advance(time.Hour + time.Minute)
	release()

	t.Log("Without runnergate, the literal is refused at every restart.")
	const refusal = "Http response code: NotFound"
	stuck := without.awaitCrashLoop(refusal)

	t.Log("With runnergate, a restart reads a renewed token, and the same pod recovers.")
	recovered := with.awaitLog("Listening for Jobs")
	assert.Equal(t, late.UID, recovered.UID)
	assert.Positive(t, recovered.Status.ContainerStatuses[0].RestartCount, "its first token was refused too")

	t.Log("The other is still failing. Audit mode names the cause.")
	assert.Equal(t, stuck.UID, without.awaitCrashLoop(refusal).UID)
	event := without.gate("audit").awaitEvent(corev1.EventTypeWarning, "token-rejected")
	assert.NotContains(t, event.Message, literal.Token)
}

func startGitHub() (*forgetest.GitHub, error) {
	server, err := forgetest.NewGitHub(forgetest.Options{Host: nodeIP})
	if err != nil {
		return nil, err
	}
	return server, server.CreateOrg("acme")
}

func mint(t *testing.T, owner, repo string) string {
	t.Helper()
	api, err := gh.NewClient(gh.WithAuthToken(github.Token), gh.WithEnterpriseURLs(github.URL, github.URL))
	require.NoError(t, err)
	token, _, err := api.Actions.CreateRegistrationToken(t.Context(), owner, repo)
	require.NoError(t, err)
	return token.GetToken()
}

// holdRegistrations keeps runners waiting until release, and counts those whose token is good.
func holdRegistrations(t *testing.T) (waiting *atomic.Int32, release func()) {
	t.Helper()
	waiting = new(atomic.Int32)
	held, release := context.WithCancel(t.Context())
	github.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		token, registering := strings.CutPrefix(r.Header.Get("Authorization"), "RemoteAuth ")
		if registering && github.Accepts(token) {
			waiting.Add(1)
			<-held.Done()
		}
		fake.ServeHTTP(w, r)
	})
	return waiting, release
}
