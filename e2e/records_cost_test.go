package e2e_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var repositories = flag.Int("repositories", 30, "how many repositories TestForgeRecords/cost searches")

func (r recordsStack) cost(t *testing.T) {
	ns := r.namespace(t, "ci", unlabelled)
	require.NoError(t, r.Gitea.CreateOrg("large"))
	var last string
	for i := range *repositories {
		last = fmt.Sprintf("large/r%04d", i)
		require.NoError(t, r.Gitea.CreateRepo(last))
	}
	ns.deploy(undeclaredRunner("placed"), last)
	ns.deploy(giteaRunner("owner", "large"), "large")
	ns.deploy(giteaRunner("same-owner", "large"), "large")
	ns.createAll(undeclaredRunner("never-registered").deployment())
	ns.run(ns.pod("never-registered"), "never-registered")
	const scopesInUse = 2

	began, before := time.Now(), r.proxy.Calls("")
	ns.watchedIn(enforce).awaitLearned("placed", last)
	t.Logf("the search of %d repositories: %d calls in %s", *repositories, r.proxy.Calls("")-before, time.Since(began))

	ns.awaitScans(1)
	const onePerPass = "/orgs/large/actions/runners"
	calls, passes, searches := r.proxy.Calls(""), r.proxy.Calls(onePerPass), r.proxy.Calls("large/r0000/")
	ns.awaitScans(8)
	calls, passes = r.proxy.Calls("")-calls, r.proxy.Calls(onePerPass)-passes
	t.Logf("steady state: %d calls in %d passes, for %d scopes", calls, passes, scopesInUse)
	assert.LessOrEqual(t, calls, 3*scopesInUse*(passes+1), "one pass may be counted in part")
	assert.InDelta(t, 9, passes, 2, "a scope's records are listed once in each pass")
	assert.Equal(t, searches, r.proxy.Calls("large/r0000/"), "the search was repeated")
	assert.Zero(t, r.proxy.Calls(last+"/actions/runners/registration-token"))
}
