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
}

func (r *redirector) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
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
		"//other.example.com/git/x":              false,
	} {
		network := &redirector{to: location}
		client, err := transport.New("https://forge.example.com/git/", network)
		require.NoError(t, err)
		response, err := client.Following().Get(client.URL() + "/api/v1/version")
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, followed, network.requests == 2, location)
	}
}
