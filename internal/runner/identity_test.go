package runner

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

const (
	mounts = `volumeMounts: [{name: data, mountPath: /data}, {name: secret, mountPath: /secret},
		{name: files, mountPath: /files}, {name: claim, mountPath: /backup}]`
	giteaRunner   = "{name: ci, image: '" + giteaImage + "', " + mounts + "}"
	forgejoDaemon = "{name: ci, image: '" + forgejoImage + "', command: [forgejo-runner, daemon], " + mounts + "}"
)

// scripted returns a container, in YAML, that runs a script and mounts every volume.
func scripted(name, image, script string, more ...string) string {
	fields := []string{"name: " + name, "image: '" + image + "'", "command: [sh, -c, " + strconv.Quote(script) + "]"}
	return "{" + strings.Join(slices.Concat(fields, more, []string{mounts}), ", ") + "}"
}

func TestASidecarDoesNotCostTheRunnerItsToken(t *testing.T) {
	const uuid = "env: [{name: UUID, value: '1'}, {name: RUNNER_UUID, value: '1'}, {name: A_REGISTRATION_TOKEN, value: x}]"
	runners := map[string]string{
		giteaRunner: giteaTokenEnv,
		"{name: ci, image: " + myoungImage + ", " + mounts + "}":                  githubTokenEnv,
		scripted("ci", forgejoImage, "forgejo-runner register --token $FROM_ENV"): "FROM_ENV",
	}
	for runner, variable := range runners {
		for _, script := range []string{
			"while sleep 3600; do cp /data/.runner /backup/; done",
			"cp /backup/.runner /data/ || true; sleep infinity",
			"tail -F /data/log | grep -v uuid: | grep -v token",
			"curl https://h/api/v1/admin/runners/registration-token",
			"gzip -c /data/.runner > /backup/.runner",
		} {
			for _, image := range []string{"busybox", giteaImage} {
				for _, members := range []string{
					"containers: [" + runner + ", " + scripted("side", image, script, uuid) + "]",
					"containers: [" + runner + "], initContainers: [" +
						scripted("side", image, script, uuid, "restartPolicy: Always") + "]",
				} {
					r := podFrom(t, members).Registration
					if assert.True(t, r.Slot.Found(), members) {
						assert.Equal(t, "ci/"+variable, r.Slot.String(), members)
						assert.Empty(t, r.Reason, members)
					}
				}
			}
		}
	}
}

func TestAnInitContainerCountsOnlyIfItPreparesAnIdentity(t *testing.T) {
	const secretState = "env: [{name: STATE, valueFrom: {secretKeyRef: {name: s, key: k}}}]"
	for _, c := range []struct{ init, want, reason string }{
		{scripted("i", "busybox", "cp /data/.runner /backup/"), giteaTokenEnv, ""},
		{scripted("i", "busybox", "cat /data/.runner > /backup/.runner"), giteaTokenEnv, ""},
		{scripted("i", "busybox", "grep uuid: /data/log"), giteaTokenEnv, ""},
		{scripted("i", "busybox", "chown $UUID /data", "env: [{name: UUID, value: '1000'}]"), giteaTokenEnv, ""},
		{"{name: i, image: busybox, env: [{name: RUNNER_UUID, value: x}]}", giteaTokenEnv, ""},
		{scripted("i", "busybox", "cp /secret/.runner /data/"), "none", ""},
		{scripted("i", "busybox", "install -m 600 /secret/state /data/.runner"), "none", ""},
		{scripted("i", "busybox", `echo "$STATE" > /data/.runner`, secretState), "none", ""},
		{scripted("i", "busybox", `echo "$STATE" | base64 -d > /data/.runner`, secretState), "none", ""},
		{scripted("i", "busybox", "curl https://h/runners/registration-token > /data/t"), "none", ""},
		{scripted("i", "busybox", "cp /backup/.runner /data/ || true"), "none", `container "i" writes a .runner file`},
	} {
		r := podFrom(t, "containers: ["+giteaRunner+"], initContainers: ["+c.init+"]").Registration
		assert.Equal(t, c.want, outcome(r), c.init)
		assertReason(t, c.reason, r, c.init)
	}
}

func assertReason(t *testing.T, want string, r Registration, name string) {
	t.Helper()
	if want == "" {
		assert.Empty(t, r.Reason, name)
	} else {
		assert.Contains(t, r.Reason, want, name)
	}
}

func TestReasonSaysWhatIsUncertain(t *testing.T) {
	const register = "forgejo-runner register "
	image := func(image, variable string) string {
		return "{name: ci, image: '" + image + "', env: [{name: " + variable + ", value: x}]}"
	}
	for _, c := range []struct{ containers, want, reason string }{
		{image(myoungImage, "ACCESS_TOKEN"), "none", ""},
		{image("quay.io/redhat-github-actions/k8s-tools-runner", "GITHUB_PAT"), "none", ""},
		{image(forgejoImage, "RUNNER_UUID"), "none", ""},
		{scripted("ci", forgejoImage, "forgejo-runner daemon --uuid u"), "none", ""},
		{image("ours/github-runner", "GITHUB_TOKEN"), "none", `variable "GITHUB_TOKEN" may hold a credential`},
		{scripted("ci", forgejoImage, "forgejo-runner daemon -c /files/c.yaml"), "none", "its config file"},
		{forgejoDaemon + ", " + scripted("side", "busybox", "cp /backup/.runner /data"), "none", `"side" may supply`},
		{scripted("one", forgejoImage, "forgejo-runner daemon --uuid u") + ", " + giteaRunner, "none", `container "ci"`},

		{image("mirror.example.com:5000/hub/gitea/act_runner:1", "A"), giteaTokenEnv, ""},
		{image("mirror.example.com/gitea/runner@sha256:00", "A"), giteaTokenEnv, ""},
		{image("mirror.example.com/myoung34/github-runner", "A"), githubTokenEnv, ""},
		{image("ours/gitea-runner", giteaTokenEnv), giteaTokenEnv, ""},
		{image("ours/github-runner", "REPO_URL"), githubTokenEnv, `nothing shows that container "ci" reads "RUNNER_TOKEN"`},
		{scripted("ci", giteaImage, "/files/start.sh"), giteaTokenEnv, "nothing shows"},

		{scripted("ci", forgejoImage, register+"--token-file /f"), "no slot", "reads its token from a file"},
		{scripted("ci", forgejoImage, "t=$(cat /f); "+register+"--token $t"), "no slot", "reads its token from a file"},
		{scripted("ci", forgejoImage, register+"--token hunter2"), "no slot", "does not take its token from a variable"},
		{scripted("ci", forgejoImage, "/files/\x1b.sh"), "unclear", `the script "/files/\x1b.sh" is in a mounted volume`},
		{giteaRunner + ", " + giteaRunner, "no slot", "2 containers register"},
		{forgejoDaemon, "unclear", "does not show"},
	} {
		r := podFrom(t, "containers: ["+c.containers+"]").Registration
		assert.Equal(t, c.want, outcome(r), c.containers)
		assertReason(t, c.reason, r, c.containers)
		assert.NotContains(t, r.Reason, "hunter2")
	}
}

func TestReportedCases(t *testing.T) {
	for name, want := range map[string][2]string{
		"envfrom-pat-in-same-file":           {"unclear", `the Secret "forge-login" in envFrom`},
		"own-image-other-variables":          {giteaTokenEnv, "nothing shows"},
		"redhat-derived":                     {githubTokenEnv, ""},
		"remedy-overwrites-permanent-secret": {"unclear", "mounted volume"},
		"advice-leads-to-refusal":            {"no slot", "from a file"},
	} {
		r := readCase(t, name).Registration
		assert.Equal(t, want[0], outcome(r), name)
		assertReason(t, want[1], r, name)
	}
	written := readCase(t, "keda-ent").Written
	assert.Equal(t, []any{"acme", scope.Owner}, []any{written.Text, written.Level})
}

func TestScriptsPastTheLimitAreNotRead(t *testing.T) {
	const register = "forgejo-runner register --token $T\n"
	padded := func(script string, size int) string { return script + "#" + strings.Repeat("x", size-len(script)-1) }
	read := func(containers ...object.Container) Registration { return Read(podOf(containers...)).Registration }

	assert.Equal(t, "T", outcome(read(running(forgejoImage, "T", padded(register, MaxScriptBytes)))))
	over := read(running(forgejoImage, "T", padded(register+"# uuid: token\n", MaxScriptBytes+1)))
	assert.Equal(t, "unclear", outcome(over))
	assert.Contains(t, over.Reason, "exceed 64 KiB")

	half := padded("", MaxScriptBytes/2+1)
	runner := running(forgejoImage, "T", padded(register, len(half)))
	assert.Equal(t, "T", outcome(read(running("busybox", "", half), runner)), "a sidecar does not use up the budget")
	assert.Equal(t, "unclear", outcome(read(running(forgejoImage, "", half), runner)), "the limit is for the whole pod")
	nested := running(forgejoImage, "T", "sh -c '"+padded(register, len(half))+"'")
	assert.Equal(t, "unclear", outcome(read(nested)), "nested scripts count again")
}
