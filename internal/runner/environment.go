package runner

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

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
	switch {
	case c.Sets(giteaURLEnv) && c.takes(giteaTokenEnv):
		return Gitea
	case c.Sets(forgejoURLEnvs...) && c.Sets("FORGEJO_RUNNER_REGISTRATION_TOKEN"):
		return Forgejo
	case c.isHomeMade("forgejo", "FORGEJO_RUNNER_", forgejoURLEnvs...):
		return Forgejo
	case c.isHomeMade("gitea", "GITEA_RUNNER_", giteaURLEnv, "GITEA_URL"):
		return Gitea
	case c.Sets(inputTokenEnv, jitConfigEnv), c.configuresGitHub():
		return GitHub
	}
	return ""
}

func (c *container) hasOwnCommand() bool { return len(c.Command)+len(c.Args) > 0 }

// isHomeMade reports whether an unknown image is set up as a runner of Gitea or Forgejo.
// One sign will do if the image is called a runner. Any other needs two, and must run its own entrypoint.
func (c *container) isHomeMade(forge, prefix string, urlEnvs ...string) bool {
	if !hasWord(c.imageName, "runner") {
		return !c.hasOwnCommand() && c.Sets(urlEnvs...) &&
			(c.hasEnvLike(prefix) || c.Sets(settingEnvs...) && c.mayHaveToken())
	}
	namesForge := c.Sets(urlEnvs...) || hasWord(c.imageName, forge)
	return c.hasEnvLike(prefix) || namesForge && (c.hasEnvLike("RUNNER_") || len(c.EnvFrom) > 0 && !c.hasOwnCommand())
}

func (c *container) configuresGitHub() bool {
	if !c.Sets(githubScopeEnvs...) && !c.Sets(githubURLEnvs...) {
		return false
	}
	// An application that clones a repository may have just REPO_URL and RUNNER_TOKEN.
	isOtherSetting := func(name string) bool { return name != "REPO_URL" && c.Sets(name) }
	onlyRepository := !slices.ContainsFunc(githubScopeEnvs, isOtherSetting) && !c.Sets(settingEnvs...)
	mayBeApplication := onlyRepository && c.hasOwnCommand() && !c.declaresScope
	if c.Sets(githubScopeEnvs...) && (c.Sets("RUNNER_SCOPE") || c.Sets(githubTokenEnv) && !mayBeApplication) {
		return true
	}
	mayBeRunner := hasWord(c.imageName, "runner") || !c.hasOwnCommand() && c.Sets(settingEnvs...)
	return mayBeRunner && c.suggestsGitHub()
}

func (c *container) hasCredential() bool {
	return c.Sets(githubTokenEnv) || c.Sets(mintingEnvs...) || c.Sets(credentialEnvs...)
}

func (c *container) suggestsGitHub() bool {
	return hasWord(c.imageName, "github", "gh", "gha", "actions") || c.hasCredential() && c.Sets(settingEnvs...) ||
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
