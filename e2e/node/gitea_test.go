//go:build node

package node_test

import (
	"encoding/base64"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

const (
	runnerUID   = 1000
	runnerClaim = "data-runner-0"
	registered  = "declare successfully" // what the runner logs once Gitea has accepted its identity
)

// giteaRunner fills in testdata/gitea-runner.yaml.
type giteaRunner struct {
	Kind             string
	URL              string
	Repository       string
	Token            string // one of its own, as runners have without runnergate
	Preflight        bool
	ProgressDeadline int
	Advised          bool // for testdata/runner-with-docker.yaml
}

// repository is on a real Gitea, and is named after the namespace of its runner.
type repository struct {
	t     *testing.T
	forge *giteaserver.Server
	name  string
}

func newRepository(n namespace, forge *giteaserver.Server) repository {
	n.t.Helper()
	r := repository{n.t, forge, n.name}
	require.NoError(n.t, forge.CreateRepo(r.String()))
	return r
}

func (r repository) String() string { return "acme/" + r.name }

func (r repository) runner(kind string) giteaRunner {
	return giteaRunner{Kind: kind, URL: r.forge.URL, Repository: r.String()}
}

func (r repository) registrationToken() string {
	r.t.Helper()
	token, _, err := r.forge.API().CreateRepoActionRunnerRegistrationToken("acme", r.name)
	require.NoError(r.t, err)
	return token.Token
}

// completesAJob pushes the repository's first workflow, and waits for its job to succeed.
func (r repository) completesAJob() {
	r.t.Helper()
	r.pushWorkflow("workflow.yaml")
	r.awaitSuccess()
}

func (r repository) pushWorkflow(file string) {
	r.t.Helper()
	workflow, err := render(file, nil)
	require.NoError(r.t, err)
	_, _, err = r.forge.API().CreateFile("acme", r.name, ".gitea/workflows/test.yaml", sdk.CreateFileOptions{
		Content: base64.StdEncoding.EncodeToString([]byte(workflow)),
	})
	require.NoError(r.t, err)
}

func (r repository) awaitSuccess() {
	r.t.Helper()
	eventually(r.t, "the job to succeed", func(c *assert.CollectT) {
		list, _, err := r.forge.API().ListRepoActionJobs("acme", r.name, sdk.ListRepoActionJobsOptions{})
		require.NoError(c, err)
		require.Len(c, list.Jobs, 1)
		assert.Equal(c, "success", list.Jobs[0].Conclusion, "the job is %s", list.Jobs[0].Status)
	})
}
