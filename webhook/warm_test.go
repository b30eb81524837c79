package webhook_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The reviews in testdata are shaped as kube-apiserver 1.34 sends them.
var warmReviews = []struct {
	name, file, path string
	patched          bool
}{
	{"Pod", "pod.json", "/mutate/enforce", true},
	{"Deployment/mutate", "deployment.json", "/mutate/enforce", true},
	{"Deployment/validate", "deployment.json", "/validate/enforce", false},
	{"Claim", "claim.json", "/validate/enforce", false},
}

func recorded(t testing.TB, file string) []byte {
	body, err := os.ReadFile(filepath.Join("testdata", file))
	require.NoError(t, err)
	return body
}

func (s *suite) mountedClaim(t testing.TB) {
	claim := claimYAML("widgets-work", "ReadWriteOnce")
	require.NoError(t, s.Kubectl(t.Context(), claim, "-n", "ci", "apply", "-f", "-").Err)
}

func TestAWarmReviewCallsNeitherTheAPIServerNorTheForge(t *testing.T) {
	s := realCluster(t)
	s.mountedClaim(t)
	for _, review := range warmReviews {
		body := recorded(t, review.file)
		// The first round warms the caches, and one in which the forge's answer turns 5 s old is not warm.
		assert.EventuallyWithT(t, func(c *assert.CollectT) {
			before := s.apiCalls.Load() + int64(s.forge.Calls(""))
			for range 20 {
				response := answerOf(c, post(s.handlers, review.path, body))
				assert.True(c, response.Allowed)
				assert.Equal(c, review.patched, len(response.Patch) > 0)
			}
			assert.Equal(c, before, s.apiCalls.Load()+int64(s.forge.Calls("")))
		}, time.Minute, 10*time.Millisecond, review.name)
	}
}

func BenchmarkWarmReview(b *testing.B) {
	s := realCluster(b)
	s.mountedClaim(b)
	for _, review := range warmReviews {
		b.Run(review.name, func(b *testing.B) {
			body := recorded(b, review.file)
			require.Equal(b, review.patched, len(answerOf(b, post(s.handlers, review.path, body)).Patch) > 0)
			reader := bytes.NewReader(nil)
			request := httptest.NewRequest(http.MethodPost, review.path, reader)
			b.ReportAllocs()
			for b.Loop() {
				reader.Reset(body)
				s.handlers.ServeHTTP(httptest.NewRecorder(), request)
			}
		})
	}
}
