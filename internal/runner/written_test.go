package runner

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"runnergate.io/runnergate/internal/object"
)

func written(w *Workload) string {
	return strings.TrimSpace(w.Written.Text + " " + w.Forge.Address.String())
}

func TestAURLIsExpandedOnlyWhereItIsCertain(t *testing.T) {
	for _, c := range []struct{ env, script, want string }{
		{"O=acme", "./config.sh --url h/$O/${O}/$(O)", "h/acme/acme/acme"},
		{"O=acme U=h/$(O)", "./config.sh --url $U", "h/acme"},
		{"O=old O=acme", "u=h/$O; ./config.sh --url=$u", "h/acme"},
		{"O=acme", "./config.sh --url h/${O:-other}", "h/acme"},
		{"U=h/$(O) O=acme", "./config.sh --url $U", ""},
		{"O=acme U=h/$O", "./config.sh --url $U", ""},
		{"O", "./config.sh --url h/$O", ""},
		{"", "./config.sh --url h/$O", ""},
		{"R=", "./config.sh --url h/acme/${R:-widgets}", ""},
		{"O=acme", "O=other; ./config.sh --url h/$O", ""},
		{"O=acme", "for O in a b; do ./config.sh --url h/$O; done", ""},
		{"O=acme", "./config.sh --url h/${O%e}", ""},
		{"", `[ -z "$U" ] && U=h/acme; ./config.sh --url $U`, ""},
		{"", "a=$b; b=$a; ./config.sh --url $a", ""},
		{"", "./config.sh --url h/a || ./config.sh --url h/b", ""},
		{"REPO_URL=h/a/b", "./config.sh --url $(cat /url)", ""},
	} {
		assert.Equal(t, c.want, Read(podOf(running(githubImage, c.env, c.script))).Written.Text, "%+v", c)
	}
}

func TestScopeInVariables(t *testing.T) {
	for env, want := range map[string]string{
		"REPO_URL=https://h/a/b ORG_NAME=o":                           "https://h/a/b",
		"REPO_URL=https://h/a/b ORG_NAME=o RUNNER_SCOPE=ORG":          "o github.com",
		"REPO_URL=https://h/a/b ORG_NAME=o RUNNER_SCOPE":              "",
		"REPO_URL=https://h/a/b ORG_NAME=o ORG_RUNNER":                "",
		"REPO_URL=https://h/a/b ORG_RUNNER=true RUNNER_SCOPE=repo":    "https://h/a/b",
		"ORG_NAME=o ORG_RUNNER=true GITHUB_HOST=h":                    "o h",
		"ORG_NAME=o RUNNER_SCOPE=org GITHUB_HOST":                     "o",
		"RUNNER_ORGANIZATION_URL=https://h/o RUNNER_REPOSITORY_URL=x": "https://h/o",
		"RUNNER_ENTERPRISE=e GITHUB_URL=https://h/":                   "enterprises/e h",
		"RUNNER_ORG=o RUNNER_REPO=r":                                  "",
		"RUNNER_REPO=https://h/a/b":                                   "https://h/a/b",
		"GITHUB_OWNER=o GITHUB_REPOSITORY=":                           "o github.com",
		"GITHUB_OWNER=o GITHUB_REPOSITORY=o/r GITHUB_DOMAIN=h":        "o/r h",
		"GITHUB_OWNER=o GITHUB_REPO=r GHE_URL=https://h":              "o/r",
		"GITHUB_OWNER=o REPO_NAME=r":                                  "",
		"GITHUB_OWNER GITHUB_REPOSITORY=r":                            "github.com",
		"GITHUB_URL=https://h/a/b":                                    "https://h/a/b",
		"GITHUB_URL=https://h/a REPOSITORY=b":                         "",
		"GITHUB_URL=https://h/api/v3":                                 "",
		"GITHUB_URL=https://h/sub/api/v3/orgs/a":                      "",
		"GITHUB_URL=https://api.github.com/orgs/a":                    "",
		"GH_URL=https://API.github.com/repos/a/b":                     "",
		"GITHUB_URL=https://h/a/api":                                  "https://h/a/api",
		"GITHUB_URL=https://h":                                        "",
	} {
		assert.Equal(t, want, written(Read(podOf(running("ours/github-runner", env, "")))), env)
	}
}

func TestScopeInTriggers(t *testing.T) {
	const github, forgejo = "{type: github-runner, metadata: {", "{type: forgejo-runner, metadata: {address: 'https://h', "
	for triggers, want := range map[string]string{
		forgejo + "owner: o, repo: r, org: x, global: 'true'}}":                   "o/r h",
		forgejo + "owner: x, org: o, global: 'true'}}":                            "o h",
		forgejo + "owner: x, global: 'true'}}":                                    "@instance h",
		forgejo + "owner: '${OWNER}'}}":                                           "",
		forgejo + "org: a}}, " + forgejo + "org: b}}":                             "",
		forgejo + "org: o}}, {type: cron}, " + forgejo + "org: o}}":               "o h",
		github + "runnerScope: ent, owner: e}}":                                   "e github.com",
		github + "runnerScope: org, owner: o, repos: r, githubApiURL: h/api/v3}}": "o h/api/v3",
		github + "runnerScope: repo, owner: o, repos: 'a,b'}}":                    "github.com",
		github + "runnerScope: org, ownerFromEnv: UNSET}}":                        "",
	} {
		job := decode(t, "{apiVersion: keda.sh/v1alpha1, kind: ScaledJob, spec: {triggers: ["+triggers+"]}}")
		assert.Equal(t, want, written(Read(&job.Object)), triggers)
	}
}

func TestARunnerKnownOnlyByItsAnnotationStillShowsItsForge(t *testing.T) {
	for env, want := range map[string]string{
		"GITEA_INSTANCE_URL=http://h:3000": "h:3000", "REPO_URL=https://h/a/b": "h/a/b",
	} {
		pod := podOf(running("ours/worker", env, ""))
		pod.Metadata.Annotations = object.Annotations{object.ScopeAnnotation: "a/b"}
		w := Read(pod)
		assert.Equal(t, Custom, w.Flavor)
		assert.Equal(t, want, written(w))
	}
}
