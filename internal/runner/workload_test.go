package runner

import (
	"strings"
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

func TestTheStateFileFollowsTheScript(t *testing.T) {
	for _, c := range []struct {
		script, workingDir, want string
		uncertain                bool
	}{
		{"", "/data/work", "/data/.runner", false},
		{"until nc -z localhost 2376; do sleep 1; done; exec run.sh", "/work", "/data/.runner", false},
		{"export RUNNER_STATE_FILE=/data/id.json; exec /sbin/tini -- run.sh", "", "/data/id.json", false},
		{"cd /state; act_runner daemon; cd /tmp", "", "/state/.runner", false},
		{"cd /data; cd runner; act_runner daemon", "", "/data/runner/.runner", false},
		{"cd one; act_runner daemon", "/state", "/state/one/.runner", false},
		{"D=/state; cd $D; act_runner daemon", "", "/state/.runner", false},
		{"cd /data/$HOSTNAME; act_runner daemon", "", "", true},
		{"act_runner daemon --config /etc/config.yaml", "/state", "/state/.runner", true},
		{`ARGS="-c /etc/config.yaml"; act_runner daemon $ARGS`, "", "/data/.runner", true},
		{"export CONFIG_FILE=/etc/config.yaml; run.sh", "", "/data/.runner", true},
		{"(cd /tmp; ls); act_runner daemon", "", "/tmp/.runner", true},
		{strings.Repeat("cd a;", 10_000) + "act_runner daemon", "", "", true},
		{"cd ~; act_runner daemon", "", "", true},
		{"/opt/start.sh", "", "/data/.runner", true},
	} {
		container := running(giteaImage, "", c.script)
		container.WorkingDir = c.workingDir
		container.Mounts = []object.Mount{{Name: "a", MountPath: "/data"}, {Name: "b", MountPath: "/state"}}
		w := Read(podOf(container))
		assert.Equal(t, c.want, w.StateFile(w.Containers[0].Container), c.script)
		assert.Equal(t, c.uncertain, w.StateUncertain, c.script)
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
