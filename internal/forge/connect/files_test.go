package connect_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/client-go/util/cert"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/connect"
	"runnergate.io/runnergate/internal/scope"
)

// asSaved returns text as various editors and shells would save it.
func asSaved(t *testing.T, text string) []string {
	windows := strings.ReplaceAll(text+"\n", "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	return []string{text + "\n", " " + text + " \n\n", windows, "\ufeff" + windows, wide}
}

func TestACredentialIsReadAsSavedAndWhenItChanges(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *fixture) {
		path := f.config.TokenFile
		if f.config.App != nil {
			path = f.config.App.PrivateKeyFile
		}
		good, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, saved := range asSaved(t, string(good)) {
			set := f.connect(t)
			require.NoError(t, os.WriteFile(path, []byte("revoked"), 0o600))
			_, err := ask(t, set, f.repo)
			assert.Equal(t, forge.Refused, forge.CauseOf(err))
			require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
			_, err = ask(t, set, f.repo)
			require.NoError(t, err)
		}
	})
}

func TestAPrivateCAIsReadAsSavedAndWhenItChanges(t *testing.T) {
	f := newFixture(t, "forgejo")
	proxy, _ := f.behindProxy(t, func(handler http.Handler) *httptest.Server {
		server := httptest.NewUnstartedServer(handler)
		server.Config.ErrorLog, server.EnableHTTP2 = log.New(io.Discard, "", 0), true
		server.StartTLS()
		return server
	})
	_, err := ask(t, f.connect(t), f.repo)
	assert.Equal(t, forge.Untrusted, forge.CauseOf(err))

	wrong, _, err := cert.GenerateSelfSignedCertKey("other.example.com", nil, nil)
	require.NoError(t, err)
	f.config.CAFile = file(t, string(wrong))
	set := f.connect(t)
	right := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	for _, saved := range asSaved(t, string(right)) {
		require.NoError(t, os.WriteFile(f.config.CAFile, wrong, 0o600))
		_, err = ask(t, set, f.repo)
		assert.Equal(t, forge.Untrusted, forge.CauseOf(err))
		require.NoError(t, os.WriteFile(f.config.CAFile, []byte(saved), 0o600))
		_, err = ask(t, set, f.repo)
		require.NoError(t, err)
	}
}

func TestBadFilesAreNamedByTheirKey(t *testing.T) {
	const url = "https://forge.example.com"
	_, err := connect.All([]config.Forge{
		{Type: scope.Gitea, URL: url, TokenFile: t.TempDir() + "/absent"},
		{Type: scope.Gitea, URL: url, TokenFile: file(t, "\n")},
		{Type: scope.Gitea, URL: url, TokenFile: file(t, "token "+marker)},
		{Type: scope.Gitea, URL: url, TokenFile: file(t, strings.Repeat("x", 1<<20+1))},
		{Type: scope.Gitea, URL: url, TokenFile: file(t, "good"), CAFile: file(t, marker)},
		{Type: scope.GitHub, URL: url, App: &config.App{ID: "1", PrivateKeyFile: file(t, marker)}},
	})
	require.Error(t, err)
	for i, want := range []string{
		`^forges\[0\].tokenFile: .*no such file`,
		`^forges\[1\].tokenFile: the file is empty`,
		`^forges\[2\].tokenFile: .*the token alone`,
		`^forges\[3\].tokenFile: .*over the limit`,
		`^forges\[4\].caFile: .*no PEM certificate`,
		`^forges\[5\].app.privateKeyFile: .*RSA private key`,
	} {
		assert.Regexp(t, want, strings.Split(err.Error(), "\n")[i])
	}
	assert.NotContains(t, err.Error(), marker)
}
