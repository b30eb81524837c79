package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"runnergate.io/runnergate/internal/object"
)

// outcome is the slot's variable, or else what the runner needs.
func outcome(r Registration) string {
	if r.Slot.Found() {
		return r.Slot.Env
	}
	return map[Need]string{NeedUnclear: "unclear", NeedsToken: "no slot", NeedsNone: "none"}[r.Need]
}

func TestTheTokenIsFollowedBackToItsVariable(t *testing.T) {
	const register = "forgejo-runner register --instance x "
	for script, want := range map[string]string{
		register + `--token $T`:                                   "T",
		register + `--token "${T:-}"`:                             "T",
		register + `--token=$(T)`:                                 "T",
		register + `--token $${T}`:                                "T",
		register + `--token "$(echo $T | xargs)"`:                 "T",
		register + `--token $FROM_ENVFROM`:                        "FROM_ENVFROM",
		"a=$T; b=$a; " + register + "--token $b":                  "T",
		`T=$(echo "$T" | tr -d '\n'); ` + register + "--token $T": "T",
		`[ -z "$T" ] && T=$(cat /f); ` + register + "--token $T":  "T",
		`echo T=$T; ` + register + "--token $T":                   "T",
		`a=(--token "$T"); ` + register + `"${a[@]}"`:             "T",
		`a="--token $T"; ` + register + `$a`:                      "T",

		register + `--token abc`:                             "no slot",
		register + `--token prefix$T`:                        "no slot",
		register + `--token $(get-token)`:                    "no slot",
		register + `--token "$(cat /f)"`:                     "no slot",
		register + `--token $(echo $T | base64 -d)`:          "no slot",
		register + `--token $T --token-file /f`:              "no slot",
		`T=$(vault-read "$T"); ` + register + "--token $T":   "no slot",
		`T=$(curl -H "$T" url); ` + register + "--token $T":  "no slot",
		"read T < /f; " + register + "--token $T":            "no slot",
		"a=$b; b=$a; " + register + "--token $a":             "no slot",
		"a=$T; a=$OTHER; " + register + "--token $a":         "no slot",
		"forgejo-runner create-runner-file --secret $T":      "none",
		"forgejo-runner daemon --uuid u --token-url file:/f": "none",
		`echo "$T" > /data/.runner; forgejo-runner daemon`:   "none",
		"forgejo-runner daemon":                              "unclear",
	} {
		assert.Equal(t, want, outcome(Read(podOf(running(forgejoImage, "T", script))).Registration), script)
	}
}

func TestImagesThatRegisterByThemselves(t *testing.T) {
	for _, c := range []struct{ image, env, script, want string }{
		{giteaImage, "", "", giteaTokenEnv},
		{giteaImage, "NPM_TOKEN", "sleep 5; /sbin/tini -- run.sh", giteaTokenEnv},
		{giteaImage, "CODE", "export " + giteaTokenEnv + "=$CODE; run.sh", "CODE"},
		{giteaImage, "", "export " + giteaTokenEnv + "=$(cat /f); run.sh", "unclear"},
		{giteaImage, "", "dockerd & act_runner daemon", "unclear"},
		{forgejoImage, "RUNNER_UUID RUNNER_REGISTRATION_TOKEN", "/start.sh", "none"},
		{forgejoImage, "A_REGISTRATION_TOKEN B_REGISTRATION_TOKEN", "/start.sh", "no slot"},
		{forgejoImage, "code", "forgejo-runner register --token $(code)", "code"},
		{
			giteaImage, "REGISTRATION_TOKEN",
			"echo $REGISTRATION_TOKEN > /f; act_runner register --token-file /f", "REGISTRATION_TOKEN",
		},
		{giteaImage, "REGISTRATION_TOKEN", "act_runner register --token-file /f", "no slot"},
		{myoungImage, "NPM_TOKEN", "", githubTokenEnv},
		{myoungImage, "GITHUB_TOKEN GH_TOKEN GITHUB_PAT", "", githubTokenEnv},
		{myoungImage, "GH_TOKEN", "echo $GH_TOKEN > /jobs/token; /entrypoint.sh", githubTokenEnv},
		{myoungImage, "GH_TOKEN", "export ACCESS_TOKEN=$GH_TOKEN; /entrypoint.sh", "none"},
		{"summerwind/actions-runner", "GITHUB_TOKEN ACCESS_TOKEN", "", githubTokenEnv},
		{"quay.io/redhat-github-actions/runner", "GITHUB_TOKEN", "", githubTokenEnv},
		{"quay.io/redhat-github-actions/runner", "GITHUB_PAT", "", "none"},
		{"ours/github-runner", "REPO_URL=x GITHUB_TOKEN", "", "none"},
		{myoungImage, "RUNNER_TOKEN GITHUB_TOKEN", "/entrypoint.sh ./bin/Runner.Listener run", githubTokenEnv},
		{myoungImage, "RUNNER_TOKEN ACCESS_TOKEN", "", "none"},
		{myoungImage, "RUNNER_TOKEN ACCESS_TOKEN=", "", githubTokenEnv},
		{"ours/github-runner", "REPO_URL=x RUNNER_TOKEN=ghp_example", "", "none"},
		{"ours/github-runner", "REPO_URL=x TOKEN", "", "unclear"},
		{"ours/github-runner", "GITHUB_TOKEN REGISTRATION_TOKEN", "", "REGISTRATION_TOKEN"},
		{githubImage, jitConfigEnv, "./run.sh", "none"},
		{githubImage, "P", "./config.sh --pat $P", "none"},
		{githubImage, "T", "bin/Runner.Listener configure --token $T", "T"},
	} {
		assert.Equal(t, c.want, outcome(Read(podOf(running(c.image, c.env, c.script))).Registration), "%+v", c)
	}
}

func TestAMountedScriptNeedNotReadTheImagesVariable(t *testing.T) {
	c := running(giteaImage, "RUNNER_TOKEN", "/scripts/start.sh")
	c.Mounts = []object.Mount{{Name: "scripts", MountPath: "/scripts/"}}
	w := Read(podOf(c))
	assert.Equal(t, "unclear", outcome(w.Registration))
	assert.Equal(t, "ci/RUNNER_TOKEN", w.Candidates()[0].String())
}

func TestTheAnnotationNamesTheSlot(t *testing.T) {
	for text, want := range map[string]string{
		"ci/CODE": "CODE", " CI / CODE ": "CODE", " None ": "none",
		"CODE": "invalid", "ci/": "invalid", "ci/A B": "invalid", "other/CODE": "invalid",
	} {
		pod := podOf(running(giteaImage, giteaTokenEnv, ""))
		pod.Metadata.Annotations = object.Annotations{object.TokenEnvAnnotation: text}
		if r := Read(pod).Registration; r.Invalid != nil {
			assert.Equal(t, "invalid", want, text)
		} else {
			assert.Equal(t, want, outcome(r), text)
		}
	}
}

func TestTwoMainContainersThatRegisterAreAmbiguous(t *testing.T) {
	plain, registers := running(giteaImage, "", ""), running(forgejoImage, "T", "forgejo-runner register --token $T")
	scripted := running(giteaImage, giteaTokenEnv, "/start.sh")
	wrapped := running(giteaImage, "", "sleep 5; /sbin/tini -- run.sh")
	dockerd, wired := running(giteaImage, giteaTokenEnv, "dockerd-entrypoint.sh"), running(giteaImage, giteaTokenEnv, "")
	for name, c := range map[string]struct {
		init, main []object.Container
		want       string
		ambiguous  int
	}{
		"two images":              {nil, []object.Container{plain, plain}, "no slot", 2},
		"two commands":            {nil, []object.Container{registers, registers}, "no slot", 2},
		"one of each":             {nil, []object.Container{registers, plain}, "no slot", 2},
		"behind a wrapper":        {nil, []object.Container{plain, wrapped}, "no slot", 2},
		"two scripts, both wired": {nil, []object.Container{scripted, scripted}, "no slot", 2},
		"an init container":       {[]object.Container{registers}, []object.Container{plain}, "T", 0},
		"the other only serves":   {nil, []object.Container{registers, running(giteaImage, "", "act_runner daemon")}, "T", 0},
		"the other runs dockerd":  {nil, []object.Container{dockerd, wired}, giteaTokenEnv, 0},
	} {
		pod := podOf(c.main...)
		pod.Spec.InitContainers = c.init
		r := Read(pod).Registration
		assert.Equal(t, c.want, outcome(r), name)
		assert.Len(t, r.Ambiguous, c.ambiguous, name)
	}
}
