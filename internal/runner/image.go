package runner

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/shell"
)

// image is what is known of a runner image.
type image struct {
	flavor   Flavor
	tokenEnv string // the variable from which its entrypoint registers, if it does
	official bool   // false for a name that unrelated builds use too, which may read other variables
	// With one of these variables, it gets a token itself: always, or only if it is given none.
	mintsFrom, fallsBackOn []string
}

var (
	officialGitea = image{flavor: Gitea, tokenEnv: giteaTokenEnv, official: true}
	summerwind    = image{flavor: GitHub, tokenEnv: githubTokenEnv, official: true}
	myoung34      = image{GitHub, githubTokenEnv, true, myoungMintingEnvs, nil}
	redHat        = image{GitHub, githubTokenEnv, true, nil, []string{"GITHUB_PAT", "GITHUB_APP_ID"}}
)

// images is keyed by the last one or two elements of a repository, so that mirrors match.
var images = map[string]image{
	"act_runner":                               officialGitea,
	"gitea/runner":                             officialGitea,
	"docker.gitea.com/runner":                  officialGitea,
	"gitea-act-runner":                         officialGitea,
	"act-runner":                               {flavor: Gitea, tokenEnv: giteaTokenEnv},
	"gitea-runner":                             {flavor: Gitea, tokenEnv: giteaTokenEnv},
	"forgejo/runner":                           {flavor: Forgejo, official: true},
	"forgejo-runner":                           {flavor: Forgejo},
	"myoung34/github-runner":                   myoung34,
	"myoung34/docker-github-actions-runner":    myoung34,
	"summerwind/actions-runner":                summerwind,
	"actions-runner-controller/actions-runner": summerwind,
	"actions-runner-dind":                      summerwind,
	"actions-runner-dind-rootless":             summerwind,
	"actions-runner":                           {flavor: GitHub},
	"github-runner":                            {flavor: GitHub},
	"github-actions-runner":                    {flavor: GitHub},
}

// identifyImage returns the last element of an image's repository, and what is known of the image.
func identifyImage(ref string) (name string, known image) {
	repository, _ := object.SplitImage(ref)
	name = shell.BaseName(repository)
	owner := shell.BaseName(strings.TrimSuffix(repository, "/"+name))
	if owner == "redhat-github-actions" && strings.HasSuffix(name, "runner") {
		return name, redHat // buildah-runner and the others keep the base image's entrypoint
	}
	if known, ok := images[owner+"/"+name]; ok {
		return name, known
	}
	return name, images[name]
}

func (c *container) imageIs(names ...string) bool { return slices.Contains(names, c.imageName) }

// hasWord reports whether a name such as gh-runner or GITHUB_PAT has any of the lower-case words.
func hasWord(name string, words ...string) bool {
	isSeparator := func(r rune) bool { return r == '-' || r == '_' || r == '.' }
	isWanted := func(word string) bool { return slices.Contains(words, word) }
	name = strings.ToLower(name)
	return containsAny(name, words...) && slices.ContainsFunc(strings.FieldsFunc(name, isSeparator), isWanted)
}

// The variables from which runners and their images take an identity.
const (
	giteaTokenEnv  = "GITEA_RUNNER_REGISTRATION_TOKEN"
	githubTokenEnv = "RUNNER_TOKEN"
	inputTokenEnv  = "ACTIONS_RUNNER_INPUT_TOKEN"
	jitConfigEnv   = "ACTIONS_RUNNER_INPUT_JITCONFIG"
	giteaURLEnv    = "GITEA_INSTANCE_URL"
)

var (
	// programEnvs are read by the programs themselves, without --token. Forgejo's reads none.
	programEnvs    = map[Flavor]string{GitHub: inputTokenEnv, Gitea: giteaTokenEnv}
	forgejoURLEnvs = []string{"FORGEJO_INSTANCE_URL", "FORGEJO_URL"}
	// githubScopeEnvs say where to register, in the images that take RUNNER_TOKEN.
	githubScopeEnvs = []string{
		"REPO_URL", "ORG_NAME", "ENTERPRISE_NAME", "RUNNER_REPO", "RUNNER_ORG", "RUNNER_ENTERPRISE",
		"RUNNER_REPOSITORY_URL", "RUNNER_ORGANIZATION_URL", "GITHUB_OWNER",
	}
	// githubURLEnvs hold a server in some images, and the scope's whole URL in others.
	githubURLEnvs = []string{"GITHUB_URL", "GH_URL", "RUNNER_URL", "GITHUB_REPO_URL"}
	// mintingEnvs make an image fetch its own token, even if it is given one.
	mintingEnvs       = append([]string{"GITHUB_ACCESS_TOKEN"}, myoungMintingEnvs...)
	myoungMintingEnvs = []string{"ACCESS_TOKEN", "APP_ID", "APP_LOGIN", "APP_PRIVATE_KEY"}
	// credentialEnvs do so only if it is given none. Beside a token, they may be meant for the jobs.
	credentialEnvs = []string{
		"GITHUB_PAT", "GH_PAT", "PAT", "GITHUB_PERSONAL_TOKEN", "GITHUB_APP_ID", "GITHUB_TOKEN", "GH_TOKEN",
	}
	settingEnvs = []string{"RUNNER_NAME", "RUNNER_NAME_PREFIX", "RUNNER_LABELS", "RUNNER_GROUP", "RUNNER_WORKDIR"}
)

// flavorByEnv recognises an unknown image by the variables that it registers from.
func (c *container) flavorByEnv() Flavor {
	switch namedRunner := hasWord(c.imageName, "runner"); {
	case c.Sets(giteaURLEnv) && (c.takes(giteaTokenEnv) || namedRunner && c.hasEnvLike("GITEA_RUNNER_")):
		return Gitea
	case c.Sets(forgejoURLEnvs...) &&
		(c.Sets("FORGEJO_RUNNER_REGISTRATION_TOKEN") || namedRunner && c.hasEnvLike("RUNNER_")):
		return Forgejo
	case c.Sets(inputTokenEnv, jitConfigEnv),
		c.Sets(githubTokenEnv, "RUNNER_SCOPE") && c.Sets(githubScopeEnvs...),
		namedRunner && (c.Sets(githubScopeEnvs...) || c.Sets(githubURLEnvs...)) && c.suggestsGitHub():
		return GitHub
	}
	return ""
}

func (c *container) suggestsGitHub() bool {
	hasCredential := c.Sets(githubTokenEnv) || c.Sets(mintingEnvs...) || c.Sets(credentialEnvs...)
	return hasWord(c.imageName, "github", "gh", "gha", "actions") || hasCredential && c.Sets(settingEnvs...) ||
		c.Sets("GITHUB_URL", "GH_URL") && c.Sets(githubTokenEnv)
}

// isOtherSoftware reports whether the container is something that may share a runner's
// pod or variables: the forge, a database, a manager of runners, or another CI system.
func (c *container) isOtherSoftware() bool {
	return c.image.flavor == "" && (c.hasEnvLike("GITEA__", "FORGEJO__") || c.Sets("CI_SERVER_URL") ||
		c.imageIs("gitea", "forgejo", "postgres", "postgresql", "mysql", "mariadb", "redis", "valkey", "mongo", "mongodb") ||
		hasWord(c.imageName, "operator", "controller", "manager", "scaler", "autoscaler", "listener", "exporter",
			"webhook", "cleaner", "cleanup", "gitlab"))
}

// takes reports whether the container is given a variable, or a file in its place.
func (c *container) takes(name string) bool { return c.Sets(name, name+"_FILE") }

// hasEnvLike reports whether the name of any variable holds one of the texts.
func (c *container) hasEnvLike(texts ...string) bool {
	return slices.ContainsFunc(c.Env, func(e object.EnvVar) bool { return containsAny(e.Name, texts...) })
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
