package transport_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/forge/transport"
)

// redirector stands in for the network, and redirects the first request.
type redirector struct {
	to       string
	requests int
	lastPath string
}

func (r *redirector) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	r.lastPath = request.URL.Path
	if r.requests++; r.requests == 1 {
		recorder.Header().Set("Location", r.to)
		recorder.WriteHeader(http.StatusTemporaryRedirect)
	}
	response := recorder.Result()
	response.Request = request
	return response, nil
}

func TestOnlyRedirectsUnderTheBaseURLAreFollowed(t *testing.T) {
	for location, followed := range map[string]bool{
		"/git/api/v1/repos/a/b":                  true,
		"https://FORGE.example.com:443/git/x":    true,
		"http://forge.example.com/git/x":         false,
		"https://forge.example.com:8443/git/x":   false,
		"https://cdn.forge.example.com/git/x":    false,
		"https://me@forge.example.com/git/x":     false,
		"https://forge.example.com/wiki/x":       false,
		"https://forge.example.com/gitlab/x":     false,
		"https://forge.example.com/git/%2e%2e/x": false,
		"/other/api/v1/repos/a/b":                true,
		"https://other.example.com/git/api/v1/x": false,
		"/git/api/v1/%2e%2e/%2e%2e/%2e%2e/x":     false,
		"//other.example.com/git/x":              false,
	} {
		network := &redirector{to: location}
		client, err := transport.New("https://forge.example.com/git/", network)
		require.NoError(t, err)
		_, err = client.Send(t.Context(), transport.Request{Method: http.MethodGet, Path: "/api/v1/version", Follow: true})
		require.NoError(t, err)
		assert.Equal(t, followed, network.requests == 2, location)
		assert.Regexp(t, "^/git/", network.lastPath, location)
	}
}
