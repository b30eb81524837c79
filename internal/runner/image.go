package runner

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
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

// knownImage returns the entry for an image, or the zero image.
func knownImage(ref string) image {
	repository, _ := object.SplitImage(ref)
	for _, known := range images {
		if rest, ok := strings.CutSuffix(repository, known.suffix); ok && (rest == "" || strings.HasSuffix(rest, "/")) {
			return known
		}
	}
	return image{}
}

// imageWords returns the words of the image's own name, less its registry and owner.
func imageWords(c *object.Container) []string {
	repository, _ := object.SplitImage(c.Image)
	return wordsOf(baseName(repository))
}

func imageSays(c *object.Container, words ...string) bool {
	return slices.ContainsFunc(imageWords(c), func(word string) bool { return slices.Contains(words, word) })
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
}
