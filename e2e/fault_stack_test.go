package e2e_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/faultproxy"
	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/scope"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// The scopes that every faultStack has, and one that it has not.
const (
	steadyScope = "acme/widgets" // the traffic's
	spareScope  = "acme/gadgets"
	orphanScope = "acme/nothing"
)

// faultStack is a stack with two replicas that knows one Gitea under many names, each
// behind a proxy of its own. So faults can run side by side without masking each other.
type faultStack struct {
	stack
	proxies  []*faultproxy.Proxy
	taken    atomic.Int32
	listener client.Client // keeps warnings
	reviewer *sandbox.Reviewer
	tokens   map[string]string // of steadyScope and spareScope, from Gitea itself

	mu      sync.Mutex
	secrets []string
	shown   strings.Builder // all output that users saw
}

func startFaultStack(t *testing.T, cases int) *faultStack {
	t.Helper()
	r := &faultStack{}
	r.stack = start(t, sandbox.Options{Replicas: 2, Configure: func(s *sandbox.Sandbox) error {
		s.Config.Watch.Interval = "10s"
		for range cases {
			if err := r.addProxiedForge(t, s); err != nil {
				return err
			}
		}
		return s.Gitea.CreateRepo(spareScope)
	}})
	r.trackSecret(r.Gitea.Token)
	r.tokens = map[string]string{
		steadyScope: r.registrationToken(t, steadyScope), spareScope: r.registrationToken(t, spareScope),
	}

	access := rest.CopyConfig(r.ControlPlane.Config)
	access.WarningHandlerWithContext = warningKeeper{}
	var clientErr, reviewerErr error
	r.listener, clientErr = client.New(access, client.Options{})
	r.reviewer, reviewerErr = r.NewReviewer()
	require.NoError(t, errors.Join(clientErr, reviewerErr))
	return r
}

func (r *faultStack) addProxiedForge(t *testing.T, s *sandbox.Sandbox) error {
	proxy, err := faultproxy.Start(s.Gitea.URL)
	if err != nil {
		return err
	}
	t.Cleanup(proxy.Close)
	r.proxies = append(r.proxies, proxy)
	name := fmt.Sprint("case", len(r.proxies))
	credential, err := s.Gitea.CreateToken(giteaserver.Admin, "all")
	if err != nil {
		return err
	}
	tokenFile, err := s.WriteFile(name+"-token", r.trackSecret(credential))
	s.Config.Forges = append(s.Config.Forges, config.Forge{
		Name: name, Type: scope.Gitea, URL: proxy.URL, TokenFile: tokenFile,
		Grants: []config.Grant{grant(name+"-*", "*", "*/*")},
	})
	return err
}

// registrationToken asks Gitea for the one registration token of a repository or an organisation.
func (r *faultStack) registrationToken(t *testing.T, name string) string {
	t.Helper()
	api := r.Gitea.API()
	owner, repository, isRepository := strings.Cut(name, "/")
	if isRepository {
		answer, _, err := api.CreateRepoActionRunnerRegistrationToken(owner, repository)
		require.NoError(t, err)
		return r.trackSecret(answer.Token)
	}
	answer, _, err := api.CreateOrgActionRunnerRegistrationToken(owner)
	require.NoError(t, err)
	return r.trackSecret(answer.Token)
}

// trackSecret adds a secret to those that assertNoLeak looks for.
func (r *faultStack) trackSecret(secret string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secrets = append(r.secrets, secret, base64.StdEncoding.EncodeToString([]byte(secret)))
	return secret
}

// recordOutput adds to the text that assertNoLeak looks in.
func (r *faultStack) recordOutput(things ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintln(&r.shown, things...)
}

func (r *faultStack) assertNoLeak(t *testing.T) {
	places := map[string]string{"Events": r.Kubectl(t.Context(), "", "get", "events", "-A", "-o=json").Stdout}
	for _, replica := range r.Replicas() {
		page, err := replica.Metrics(t.Context())
		require.NoError(t, err)
		places["metrics"] += page
	}
	logs, err := filepath.Glob(filepath.Join(r.Dir, "runnergate-*.log")) // of past replicas too
	require.NoError(t, err)
	for _, log := range logs {
		text, err := os.ReadFile(log)
		require.NoError(t, err)
		places["logs"] += string(text)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	places["pods, warnings and denials"] = r.shown.String()
	for place, text := range places {
		require.NotEmpty(t, text, place)
		for _, secret := range r.secrets {
			if at := strings.Index(text, secret); at >= 0 {
				assert.Fail(t, "a token is in the "+place, text[max(0, at-300):at+len(secret)])
			}
		}
	}
}

// leaders returns the replicas that say they are watching.
func (r *faultStack) leaders(c require.TestingT) (leaders []*sandbox.Replica) {
	for _, replica := range r.Replicas() {
		if metricOf(c, replica, "runnergate_watch_last_success_timestamp_seconds", nil) > 0 {
			leaders = append(leaders, replica)
		}
	}
	return leaders
}

func (r *faultStack) awaitLeader(t *testing.T) (leader *sandbox.Replica) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		leaders := r.leaders(c)
		require.Len(c, leaders, 1)
		leader = leaders[0]
	})
	return leader
}

func metricOf(c require.TestingT, replica *sandbox.Replica, name string, labels sandbox.Labels) float64 {
	page, err := replica.Metrics(context.Background())
	require.NoError(c, err)
	sum, err := sandbox.Sum(page, name, labels)
	require.NoError(c, err)
	return sum
}

// warningKeeper adds a request's warnings to the list in its context.
type warningKeeper struct{}

func (warningKeeper) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, warning string) {
	if kept, ok := ctx.Value(warningKeeper{}).(*[]string); ok {
		*kept = append(*kept, warning)
	}
}
