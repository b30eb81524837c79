package runner

import "strings"

// image is a known runner image.
type image struct {
	suffix string // whole path segments, so that mirrors match
	flavor Flavor
	// tokenEnv is the variable from which the image's own entrypoint registers, if it does.
	tokenEnv string
}

const (
	giteaTokenEnv  = "GITEA_RUNNER_REGISTRATION_TOKEN"
	githubTokenEnv = "RUNNER_TOKEN"
)

var images = []image{
	{"act_runner", Gitea, giteaTokenEnv},
	{"act-runner", Gitea, giteaTokenEnv},
	{"gitea/runner", Gitea, giteaTokenEnv},
	{"gitea-runner", Gitea, giteaTokenEnv},
	{"gitea-act-runner", Gitea, giteaTokenEnv},
	{"docker.gitea.com/runner", Gitea, giteaTokenEnv},
	{"forgejo/runner", Forgejo, ""},
	{"forgejo-runner", Forgejo, ""},
	{"github-runner", GitHub, githubTokenEnv},
	{"myoung34/docker-github-actions-runner", GitHub, githubTokenEnv},
	{"summerwind/actions-runner", GitHub, githubTokenEnv},
	{"actions-runner-controller/actions-runner", GitHub, githubTokenEnv},
	{"actions-runner-dind", GitHub, githubTokenEnv},
	{"actions-runner-dind-rootless", GitHub, githubTokenEnv},
	{"actions-runner", GitHub, ""},
}

// splitImage returns a reference's repository and tag.
func splitImage(ref string) (repository, tag string) {
	ref, _, _ = strings.Cut(strings.TrimSpace(ref), "@")
	if colon := strings.LastIndexByte(ref, ':'); colon > strings.LastIndexByte(ref, '/') {
		return ref[:colon], ref[colon+1:]
	}
	return ref, ""
}

// Tag returns the tag of the container's image, if it has one.
func (c *Container) Tag() string {
	_, tag := splitImage(c.Image)
	return tag
}

// knownImage returns the entry for an image, or the zero image.
func knownImage(ref string) image {
	repository, _ := splitImage(ref)
	for _, known := range images {
		if rest, ok := strings.CutSuffix(repository, known.suffix); ok && (rest == "" || strings.HasSuffix(rest, "/")) {
			return known
		}
	}
	return image{}
}
