package runner

import (
	"slices"
	"strings"
)

// image is a known runner image.
type image struct {
	suffix string // whole path segments, so that mirrors match
	flavor Flavor
	// tokenEnv is the variable from which the image's own entrypoint registers, if it does.
	tokenEnv string
	minting  *minting // nil if it is not known
}

var images = []image{
	{"act_runner", Gitea, giteaTokenEnv, nil},
	{"act-runner", Gitea, giteaTokenEnv, nil},
	{"gitea/runner", Gitea, giteaTokenEnv, nil},
	{"gitea-runner", Gitea, giteaTokenEnv, nil},
	{"gitea-act-runner", Gitea, giteaTokenEnv, nil},
	{"docker.gitea.com/runner", Gitea, giteaTokenEnv, nil},
	{"forgejo/runner", Forgejo, "", nil},
	{"forgejo-runner", Forgejo, "", nil},
	{"myoung34/github-runner", GitHub, githubTokenEnv, myoungMinting},
	{"myoung34/docker-github-actions-runner", GitHub, githubTokenEnv, myoungMinting},
	{"summerwind/actions-runner", GitHub, githubTokenEnv, noMinting},
	{"actions-runner-controller/actions-runner", GitHub, githubTokenEnv, noMinting},
	{"actions-runner-dind", GitHub, githubTokenEnv, noMinting},
	{"actions-runner-dind-rootless", GitHub, githubTokenEnv, noMinting},
	{"redhat-github-actions/runner", GitHub, githubTokenEnv, redHatMinting},
	// Many unrelated builds go by these names, so only their variables tell how they register.
	{"actions-runner", GitHub, "", nil},
	{"github-runner", GitHub, "", nil},
	{"github-actions-runner", GitHub, "", nil},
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

// imageWords returns the words of the image's own name, less its registry and owner.
func (c *Container) imageWords() []string {
	repository, _ := splitImage(c.Image)
	return wordsOf(baseName(repository))
}

func (c *Container) imageSays(words ...string) bool {
	return slices.ContainsFunc(c.imageWords(), func(word string) bool { return slices.Contains(words, word) })
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
}
