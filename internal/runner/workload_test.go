package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"runnergate.io/runnergate/internal/object"
)

func TestStateFile(t *testing.T) {
	for env, want := range map[string]string{
		"": "/data/.runner", "RUNNER_STATE_FILE=a/../id": "/data/id",
		"GITEA_RUNNER_REGISTRATION_FILE=/state/id": "/state/id", "RUNNER_STATE_FILE": "",
	} {
		w := Read(podOf(running(giteaImage, env, "")))
		assert.Equal(t, want, w.StateFile(w.Containers[0].Container), env)
	}
}

func TestGitHubVersion(t *testing.T) {
	for image, want := range map[string]string{
		githubImage + "@sha256:00": "2.336.0", "h:5000/summerwind/actions-runner:v2.311.0-ubuntu": "2.311.0",
		myoungImage + ":2.1.0": "", "gitea/runner:2.336.0": "",
	} {
		version, _ := Read(podOf(running(image, "", ""))).GitHubVersion()
		assert.Equal(t, want, version, image)
	}
}

func TestARCsPodsAreKnownByTheirOwner(t *testing.T) {
	for owner, want := range map[object.Owner]Flavor{
		{APIVersion: object.LegacyGroup + "/v1alpha1", Kind: "Runner", Controller: true}:                     ARCLegacy,
		{APIVersion: object.ScaleSetGroup + "/v1alpha1", Kind: object.KindEphemeralRunner, Controller: true}: ARCScaleSet,
		{APIVersion: object.ScaleSetGroup + "/v1alpha1", Kind: "AutoscalingListener", Controller: true}:      "",
	} {
		pod := podOf(running("ours/worker", "", ""))
		pod.Metadata.Owners = []object.Owner{owner}
		assert.Equal(t, want, Read(pod).Flavor, owner.Kind)
	}
}
