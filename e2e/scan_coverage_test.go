package e2e_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

// manyReadyPods creates 110 Ready runners. It returns the names of those whose logs show a dead identity.
func (ns space) manyReadyPods() (dead []string) {
	for i := range 110 {
		pod, log := giteaRunner(fmt.Sprintf("runner-%03d", i), "@instance").pod(), "declare successfully"
		if i%54 == 1 {
			dead, log = append(dead, pod.Name), logUnregistered
		}
		ns.createAll(pod)
		ns.setLog(pod, runningFor(time.Hour), log)
	}
	return dead
}

func TestScanReadsTheLogOfEveryReadyPod(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	dead := ns.manyReadyPods()
	report := ns.scanJSON()
	assert.Equal(t, dead, slices.Sorted(maps.Keys(report.about("identity-dead"))))
	assert.NotContains(t, report.Stderr, "\r", "progress is only shown on a terminal")
}

func TestTheWatcherReadsTheLogOfEveryReadyPodInTurn(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled)
	dead := ns.manyReadyPods()
	ns.watchedIn(audit)
	for _, name := range dead {
		ns.awaitGauge("identity-dead", name, 1)
	}
	ns.awaitScans(3)
	assert.Empty(t, ns.watcherEvents(corev1.EventTypeNormal, "identity-dead"), "a pod that was not read has not recovered")
}

func TestScanReadsTheLogOfAReadyGitHubRunner(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "github", unlabelled)
	ns.createAll(giteaRunner("runner", "acme/widgets").withImage("myoung34/github-runner").deployment())
	ns.setLog(ns.pod("runner"), runningFor(0), logSecret+"\nA session for this runner already exists.\n"+logSecret)
	ns.assertDiagnosis(diagnosis{rule: "runner-offline"})
}

func TestScanListsBrokenRunnersBeforeAdvice(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	literal := corev1.EnvVar{Name: ownToken.Name, Value: "written-out"}
	ns.createAll(giteaRunner("advised", "@instance").withEnv(literal).deployment(),
		giteaRunner("also-advised", "@instance").withEnv(literal).deployment(), instanceRunner().deployment())
	ns.nextPodIs(statusCrashing)

	text := ns.scanText(ns.asTenant())
	assert.Equal(t, 1, text.ExitCode)
	assert.Regexp(t, `(?s)Deployment +runner .*Deployment +advised .*\[runner-down\].*\[token-literal\]`, text.Stdout)
	lines := strings.Split(strings.TrimSpace(text.Stdout), "\n")
	assert.Regexp(t, `^3 runners.*\b1 .*broken.*\b2 .*warnings`, lines[len(lines)-1])
}
