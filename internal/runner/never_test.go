package runner

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNeverRegistersOnlyWhenCertain(t *testing.T) {
	for _, name := range []string{"forgejo-daemon-never-registers", "github-image-no-command"} {
		defect := readCase(t, name).NeverRegisters()
		assert.Equal(t, "spec.template.spec.containers[0].command", defect.Field, name)
		assert.Contains(t, defect.Reason, `container "worker"`, name)
	}
	const daemon = "command: [forgejo-runner, daemon]"
	with := func(image string, members ...string) string {
		return "containers: [{name: ci, image: '" + image + "', " + strings.Join(members, ", ") + "}]"
	}
	on := func(volume, dir string) string {
		return "volumeMounts: [{name: " + volume + ", mountPath: " + dir + "}]"
	}
	runs := func(image, script string) string { return "containers: [" + scripted("ci", image, script) + "]" }
	prepared := func(image, script string) string {
		return "containers: [" + forgejoDaemon + "], initContainers: [" + scripted("i", image, script) + "]"
	}
	for members, want := range map[string]bool{
		with(forgejoImage, daemon):                                             true,
		with(forgejoImage, on("claim", "/data")):                               true,
		with(forgejoImage, daemon, on("claim", "/cache")):                      true,
		with(giteaImage, "command: [act_runner, daemon]"):                      true,
		with(githubImage, "command: [/home/runner/run.sh]"):                    true,
		runs(forgejoImage, "until nc -z h 1; do sleep 1; done; runner daemon"): true,
		prepared("busybox", "chown 1000 /data"):                                true,

		with(forgejoImage, daemon, on("claim", "/data")):                        false,
		with(forgejoImage, daemon, on("claim", "/state"), "workingDir: /state"): false,
		with(forgejoImage, daemon, on("secret", "/data/.runner")):               false,
		with(forgejoImage, daemon, "args: [-c, /files/config.yaml]"):            false,
		with(forgejoImage, daemon, "args: [$(FLAGS)]"):                          false,
		with(forgejoImage, daemon, "lifecycle: {postStart: {exec: {}}}"):        false,
		with("ours/forgejo-runner", daemon):                                     false,
		with("ours/actions-runner", "args: []"):                                 false,
		with(giteaImage, "args: [daemon]"):                                      false,
		with(githubImage, "command: [./run.sh]", "envFrom: [{secretRef: {}}]"):  false,
		with(githubImage, "command: [./run.sh]", on("claim", "/home/runner")):   false,
		runs(forgejoImage, "cd /backup; forgejo-runner daemon"):                 false,
		runs(forgejoImage, "/files/join.sh; forgejo-runner daemon"):             false,
		runs(forgejoImage, "forgejo-runner register; forgejo-runner daemon"):    false,
		prepared("busybox", "cp -r /secret/. /data"):                            false,
		with(githubImage, "command: [/data/run.sh]", on("data", "/data")) + ", initContainers: [" +
			scripted("i", githubImage, "cp -r . /data; /data/config.sh --token $T") + "]": false,
		prepared("ours/join", "join"): false,
		prepared(forgejoImage, "forgejo-runner create-runner-file --secret $KEY"): false,
	} {
		assert.Equal(t, want, podFrom(t, members).NeverRegisters().Reason != "", members)
	}
	for container, want := range map[string]bool{
		"image: '" + githubImage + "'":                      true,
		"image: '" + githubImage + "', command: [./run.sh]": false,
		"image: ours/actions-runner":                        false,
	} {
		scaleSet := decode(t, "{apiVersion: actions.github.com/v1alpha1, kind: AutoscalingRunnerSet, "+
			"spec: {template: {spec: {containers: [{name: runner, "+container+"}]}}}}")
		assert.Equal(t, want, Read(&scaleSet.Object).NeverRegisters().Reason != "", container)
	}
}

func TestARegistrationThatLeadsNowhere(t *testing.T) {
	const (
		start = "{name: ci, image: '" + forgejoImage + "', env: [{name: T, value: x}], "
		data  = ", volumeMounts: [{name: data, mountPath: /data}]"
	)
	split := func(flags, initMounts, mainMounts string) string {
		return "initContainers: [" + start + "command: [forgejo-runner, register, " + flags + "]" + initMounts + "}], " +
			"containers: [" + start + "command: [forgejo-runner, daemon]" + mainMounts + "}]"
	}
	runs := func(script, others string) string {
		return "containers: [" + start + "command: [sh, -c, '" + script + "']}" + others + "]"
	}
	const register = "forgejo-runner register --token $T"
	for members, want := range map[string]string{
		split("--token, $(T)", "", ""):                 "Mount one volume",
		split("--token, $(T)", data, ""):               "Mount one volume",
		split("--token, $(T)", "", data):               "Mount one volume",
		split("--token, $(T)", data, data):             "",
		split("--token, $T", data, data):               `Write "$(T)"`,
		split("'--token=${T}'", data, data):            `Write "$(T)"`,
		split("--instance, 'https://$T'", data, data):  `Write "$(T)"`,
		split("--token, '${FROM_FLUX}'", data, data):   "",
		split("--name, $T, --token, $(T)", data, data): "",

		runs(register, ""): "Start the runner",
		runs(register+"; sleep 1d", ", {name: d, image: 'docker:dind'}"): "Start the runner",
		runs(register, ", {name: d, image: ours/builder}"):               "",
		runs(register, "") + ", restartPolicy: Never":                    "",
		runs(register+"; exec $NEXT", ""):                                "",
		runs("/wrapper "+register, ""):                                   "",
	} {
		advice := podFrom(t, members).NeverRegisters().Advice
		assert.True(t, strings.HasPrefix(advice, want) && (advice == "") == (want == ""), "%s: %s", members, advice)
	}
}

func TestHomeMadeImagesAreKnownByTheirVariables(t *testing.T) {
	assert.Equal(t, Forgejo, readCase(t, "own-forgejo-image-missed").Flavor)
	for _, c := range []struct {
		image, env, script string
		want               Flavor
	}{
		{"ours/infra-runner", "GITEA_RUNNER_LABELS=a", "", Gitea},
		{"ours/gitea-node-runner", "RUNNER_NAME=a", "/start.sh", Gitea},
		{"ours/builder", "FORGEJO_URL=h FORGEJO_RUNNER_TOKEN", "", Forgejo},
		{"ours/builder", "GITEA_INSTANCE_URL=h RUNNER_NAME=a TOKEN", "", Gitea},
		{"ours/builder", "REPO_URL=h RUNNER_NAME=a ACCESS_TOKEN", "", GitHub},
		{"ours/builder", "REPO_URL=h RUNNER_TOKEN", "", GitHub},
		{"ours/builder", "REPO_URL=h RUNNER_TOKEN RUNNER_LABELS=a", "/start.sh", GitHub},

		{"ours/builder", "REPO_URL=h RUNNER_TOKEN", "python -m app", ""},
		{"ours/task-runner", "REPO_URL=h RUNNER_TOKEN", "node main.js", ""},
		{"ours/provision", "FORGEJO_URL=h FORGEJO_RUNNER_NAME=a", "python provision.py", ""},
		{"ours/bot", "FORGEJO_URL=h FORGEJO_TOKEN", "", ""},
		{"ours/test-runner", "GITEA_INSTANCE_URL=h GITEA_TOKEN", "", ""},
		{"ours/forgejo-runner-exporter", "FORGEJO_RUNNER_NAME=a", "", ""},
	} {
		assert.Equal(t, c.want, Read(podOf(running(c.image, c.env, c.script))).Flavor, "%+v", c)
	}
	declared := podFrom(t, "containers: [{name: ci, image: ours/builder, command: [/start.sh], "+
		"env: [{name: REPO_URL, value: h}, {name: RUNNER_TOKEN, value: x}]}]")
	assert.Equal(t, githubTokenEnv, outcome(declared.Registration), "the scope annotation says that it is a runner")
}
