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
	forgejoURLEnvs = []string{"FORGEJO_INSTANCE_URL", "FORGEJO_URL"}
	// githubScopeEnvs say where to register, in the images that take RUNNER_TOKEN.
	githubScopeEnvs = []string{
		"REPO_URL", "ORG_NAME", "ENTERPRISE_NAME", "RUNNER_REPO", "RUNNER_ORG", "RUNNER_ENTERPRISE",
		"RUNNER_REPOSITORY_URL", "RUNNER_ORGANIZATION_URL", "GITHUB_OWNER",
	}
	// githubURLEnvs hold a server in some images, and the scope's whole URL in others.
	githubURLEnvs = []string{"GITHUB_URL", "GH_URL", "RUNNER_URL", "GITHUB_REPO_URL"}
	// mintingEnvs make an image fetch its own token, even if it is given one.
	mintingEnvs = []string{"ACCESS_TOKEN", "GITHUB_ACCESS_TOKEN", "APP_ID", "APP_LOGIN", "APP_PRIVATE_KEY"}
	// credentialEnvs do so in its place. Beside a token, they may be meant for the jobs.
	credentialEnvs = []string{"GITHUB_PAT", "GH_PAT", "PAT", "GITHUB_PERSONAL_TOKEN", "GITHUB_APP_ID", "GITHUB_TOKEN", "GH_TOKEN"}
	settingEnvs    = []string{"RUNNER_NAME", "RUNNER_NAME_PREFIX", "RUNNER_LABELS", "RUNNER_GROUP", "RUNNER_WORKDIR"}
)

// flavorByEnv recognises a renamed image by the variables that it registers from.
func flavorByEnv(c *object.Container) Flavor {
	var flavor Flavor
	switch {
	case len(c.Env) == 0:
	case c.Sets(giteaURLEnv) && (c.Sets(giteaTokenEnv, giteaTokenEnv+"_FILE") || imageSays(c, "runner") && setsAny(c, "GITEA_RUNNER_")):
		flavor = Gitea
	case c.Sets(forgejoURLEnvs...) && (c.Sets("FORGEJO_RUNNER_REGISTRATION_TOKEN") || imageSays(c, "runner") && setsAny(c, "RUNNER_")):
		flavor = Forgejo
	case c.Sets(inputTokenEnv, jitConfigEnv), configuresGitHubRunner(c):
		flavor = GitHub
	}
	if flavor != "" && isLookAlike(c) {
		return ""
	}
	return flavor
}

func configuresGitHubRunner(c *object.Container) bool {
	switch {
	case !c.Sets(githubScopeEnvs...) && !c.Sets(githubURLEnvs...):
		return false
	case c.Sets(githubScopeEnvs...) && c.Sets(githubTokenEnv, "RUNNER_SCOPE"):
		return true
	case !imageSays(c, "runner"):
		return false
	}
	hasCredential := c.Sets(githubTokenEnv) || c.Sets(mintingEnvs...) || c.Sets(credentialEnvs...)
	return imageSays(c, "github", "gh", "gha", "actions") || hasCredential && (c.Sets(settingEnvs...) || c.Sets("GITHUB_URL", "GH_URL") && c.Sets(githubTokenEnv))
}

// isLookAlike picks out what shares variables with runners: the forge and its database, their managers, and other CI systems.
func isLookAlike(c *object.Container) bool {
	return setsAny(c, "GITEA__") || setsAny(c, "FORGEJO__") || c.Sets("CI_SERVER_URL") ||
		imageSays(c, "operator", "controller", "manager", "scaler", "autoscaler", "listener", "exporter", "webhook", "cleaner", "cleanup", "gitlab") ||
		imageIs(c, "gitea", "forgejo", "postgres", "postgresql", "mysql", "mariadb", "redis", "valkey", "mongo", "mongodb")
}

// setsAny reports whether the name of any variable holds a text.
func setsAny(c *object.Container, part string) bool {
	return slices.ContainsFunc(c.Env, func(e object.EnvVar) bool { return strings.Contains(e.Name, part) })
}

// minting is the variables for which an image fetches its own token.
type minting struct {
	always      []string // even if it is given one
	unlessGiven []string
}

var (
	anyMinting    = &minting{always: mintingEnvs, unlessGiven: credentialEnvs}
	myoungMinting = &minting{always: []string{"ACCESS_TOKEN", "APP_ID", "APP_LOGIN", "APP_PRIVATE_KEY"}}
	redHatMinting = &minting{unlessGiven: []string{"GITHUB_PAT", "GITHUB_APP_ID"}}
	noMinting     = &minting{}
)

// minting goes by a known image, unless a script may trade any credential before the image's own starts.
func (r *container) minting() *minting {
	if r.image.minting == nil || r.whyUnread() != "" || slices.ContainsFunc(credentialEnvs, r.passes) {
		return anyMinting
	}
	return r.image.minting
}

// passes reports whether the script hands a variable on as one that an image registers from.
func (r *container) passes(name string) bool {
	return r.mentions(name) && (len(r.assigned[githubTokenEnv]) > 0 || slices.ContainsFunc(mintingEnvs, r.mentions))
}

// reads reports whether the image is known to get a token with a variable.
func (m *minting) reads(name string) bool {
	return m != nil && (slices.Contains(m.always, name) || slices.Contains(m.unlessGiven, name))
}

// mintingVariable returns the credential with which a GitHub image gets a token at each start, or "".
func (r *container) mintingVariable() string {
	from := r.minting()
	names := from.always
	if !r.Sets(githubTokenEnv, inputTokenEnv) && !setsAny(r.Container, "REGISTRATION_TOKEN") {
		names = slices.Concat(names, from.unlessGiven)
	}
	if i := slices.IndexFunc(names, func(name string) bool { return r.Sets(name) }); i >= 0 {
		return names[i]
	}
	if !r.Sets(githubTokenEnv) {
		return ""
	}
	// Some home-made images take a personal access token under the usual name.
	token := r.Env[r.EnvIndex(githubTokenEnv)]
	if slices.Contains(wordsOf(token.SecretKey().Key), "pat") ||
		strings.HasPrefix(token.Value, "ghp_") || strings.HasPrefix(token.Value, "github_pat_") {
		return githubTokenEnv
	}
	return ""
}
