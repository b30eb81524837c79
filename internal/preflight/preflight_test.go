package preflight_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/preflight"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

func stateOf(t *testing.T, runner giteaserver.Runner) string {
	text, err := json.MarshalIndent(runner, "", "  ")
	require.NoError(t, err)
	return string(text)
}

// run reports whether the state was set aside. It is never lost, and its secret is never told.
func run(t *testing.T, state, secret string, options preflight.Options) (moved bool, err error) {
	t.Helper()
	dir := t.TempDir()
	options.StateFile = filepath.Join(dir, ".runner")
	require.NoError(t, os.WriteFile(options.StateFile, []byte(state), 0o600))
	outcome, err := preflight.Run(t.Context(), options)
	assert.NotContains(t, fmt.Sprint(outcome, err), secret)

	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	require.Len(t, files, 1)
	kept, _ := os.ReadFile(files[0])
	assert.Equal(t, state, string(kept))
	return files[0] != options.StateFile, err
}

func at(urls ...string) preflight.Options { return preflight.Options{ForgeURLs: urls} }

func TestOnGitea(t *testing.T) {
	gitea, err := giteaserver.Start(giteaserver.Options{})
	require.NoError(t, err)
	defer gitea.Close()
	require.NoError(t, gitea.CreateRepo("root/widgets"))
	token, _, err := gitea.API().CreateRepoActionRunnerRegistrationToken("root", "widgets")
	require.NoError(t, err)
	runner, err := gitea.Register(token.Token, "one")
	require.NoError(t, err)

	moved, err := run(t, stateOf(t, runner), runner.Token, at(gitea.URL))
	require.NoError(t, err)
	assert.False(t, moved, "a live runner")
	listed, _, err := gitea.API().ListRepoActionRunners("root", "widgets", sdk.ListActionRunnersOptions{})
	require.NoError(t, err)
	assert.Len(t, listed.Runners, 1)

	require.NoError(t, gitea.DeleteRepo("root/widgets"))
	require.NoError(t, gitea.CreateRepo("root/widgets"))
	moved, err = run(t, stateOf(t, runner), runner.Token, at(gitea.URL))
	require.NoError(t, err)
	assert.True(t, moved, "a runner of the repository that had the name before")

	gitea.Stop()
	moved, err = run(t, stateOf(t, runner), runner.Token, at(gitea.URL))
	require.Error(t, err)
	assert.False(t, moved, "a forge that is down")
}

func forgejoWithRunner(t *testing.T) (*forgetest.Forgejo, giteaserver.Runner) {
	forgejo, err := forgetest.NewForgejo(forgetest.Options{})
	require.NoError(t, err)
	t.Cleanup(forgejo.Close)
	require.NoError(t, forgejo.CreateRepo("root/widgets"))
	request, err := http.NewRequestWithContext(
		t.Context(),
		http.MethodGet,
		forgejo.URL+"/api/v1/repos/root/widgets/actions/runners/registration-token",
		nil,
	)
	require.NoError(t, err)
	request.Header.Set("Authorization", "token "+forgejo.Token)
	response, err := forgejo.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	var answer struct{ Token string }
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	runner, err := giteaserver.Register(forgejo.URL, answer.Token, "one")
	require.NoError(t, err)
	return forgejo, runner
}

func TestOnForgejo(t *testing.T) {
	forgejo, runner := forgejoWithRunner(t)
	moved, err := run(t, stateOf(t, runner), runner.Token, at(forgejo.URL))
	require.NoError(t, err)
	assert.False(t, moved)

	require.NoError(t, forgejo.DeleteRepo("root/widgets"))
	runner.Address += "/"
	saved := "\ufeff" + strings.ReplaceAll(stateOf(t, runner), "\n", "\r\n")
	moved, err = run(
		t,
		saved,
		runner.Token,
		at("https://forge.example.com", strings.Replace(forgejo.URL, "http:", "https:", 1)),
	)
	require.NoError(t, err)
	assert.True(t, moved, "by an alias, whatever its scheme")
	assert.Equal(t, 2, forgejo.Calls("UpdateLog"))
	assert.Equal(t, 3, forgejo.Calls("POST"), "one Register, and nothing else")
}

func TestOnlyTheConfiguredForgeIsAsked(t *testing.T) {
	forgejo, runner := forgejoWithRunner(t)
	require.NoError(t, forgejo.DeleteRepo("root/widgets"))
	redirecting := httptest.NewServer(
		http.RedirectHandler(forgejo.URL+"/api/actions/runner.v1.RunnerService/UpdateLog", http.StatusTemporaryRedirect),
	)
	defer redirecting.Close()
	for _, c := range []struct{ address, allowed string }{
		{forgejo.URL, redirecting.URL}, {forgejo.URL, forgejo.URL + "/git"}, {forgejo.URL, "nonsense"},
		{redirecting.URL, redirecting.URL},
	} {
		runner.Address = c.address
		moved, err := run(t, stateOf(t, runner), runner.Token, at(c.allowed))
		require.Error(t, err)
		assert.False(t, moved)
	}
	assert.Zero(t, forgejo.Calls("UpdateLog"))
}

func TestOnlyTheForgesOwnAnswerMovesTheFile(t *testing.T) {
	forgejo, runner := forgejoWithRunner(t)
	for body, status := range map[string]int{
		"unregistered runner " + runner.Token:                         http.StatusUnauthorized,
		`{"message":"unregistered runner"}`:                           http.StatusUnauthorized,
		`{"code":"unauthenticated","message":"unregistered runner"}`:  http.StatusNotFound,
		`{"code":"unauthenticated","message":"sign in to the proxy"}`: http.StatusUnauthorized,
		`{"code":"unknown","message":"database is locked"}`:           http.StatusInternalServerError,
	} {
		forgejo.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
		moved, _ := run(t, stateOf(t, runner), runner.Token, at(forgejo.URL))
		assert.False(t, moved, body)
	}
}

func TestAPrivateCAIsTrustedOnlyWhenGiven(t *testing.T) {
	forgejo, runner := forgejoWithRunner(t)
	require.NoError(t, forgejo.DeleteRepo("root/widgets"))
	secure := httptest.NewUnstartedServer(forgejo)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	runner.Address = secure.URL
	options := at(secure.URL)
	_, err := run(t, stateOf(t, runner), runner.Token, options)
	require.ErrorContains(t, err, "not trusted")

	options.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	moved, err := run(t, stateOf(t, runner), runner.Token, options)
	require.NoError(t, err)
	assert.True(t, moved)
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	forgejo, _ := forgejoWithRunner(t)
	for _, state := range []string{
		"", "\n", `{"token":"hunter2"`, `{"agentId":1,"gitHubUrl":"https://github.example.com"}`,
		`{"uuid":"","token":"hunter2","address":"` + forgejo.URL + `"}`, strings.Repeat("hunter2", 1<<18),
	} {
		moved, _ := run(t, state, "hunter2", at(forgejo.URL))
		assert.False(t, moved)
	}
	options := at(forgejo.URL)
	options.StateFile = filepath.Join(t.TempDir(), ".runner")
	_, err := preflight.Run(t.Context(), options)
	require.NoError(t, err, "a first start")
	options.StateFile = t.TempDir()
	_, err = preflight.Run(t.Context(), options)
	require.ErrorContains(t, err, "not a regular file")
	assert.Zero(t, forgejo.Calls("UpdateLog"))
}
