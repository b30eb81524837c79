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
	// official is false for a name that unrelated builds use too, which may read other variables.
	official bool
}

const redHatImage = "redhat-github-actions/runner"

var images = []image{
	{"act_runner", Gitea, giteaTokenEnv, nil, true},
	{"act-runner", Gitea, giteaTokenEnv, nil, false},
	{"gitea/runner", Gitea, giteaTokenEnv, nil, true},
	{"gitea-runner", Gitea, giteaTokenEnv, nil, false},
	{"gitea-act-runner", Gitea, giteaTokenEnv, nil, true},
	{"docker.gitea.com/runner", Gitea, giteaTokenEnv, nil, true},
	{"forgejo/runner", Forgejo, "", nil, true},
	{"forgejo-runner", Forgejo, "", nil, false},
	{"myoung34/github-runner", GitHub, githubTokenEnv, myoungMinting, true},
	{"myoung34/docker-github-actions-runner", GitHub, githubTokenEnv, myoungMinting, true},
	{"summerwind/actions-runner", GitHub, githubTokenEnv, noMinting, true},
	{"actions-runner-controller/actions-runner", GitHub, githubTokenEnv, noMinting, true},
	{"actions-runner-dind", GitHub, githubTokenEnv, noMinting, true},
	{"actions-runner-dind-rootless", GitHub, githubTokenEnv, noMinting, true},
	{redHatImage, GitHub, githubTokenEnv, redHatMinting, true},
	// Many unrelated builds go by these names, so only their variables show how they register.
	{"actions-runner", GitHub, "", nil, false},
	{"github-runner", GitHub, "", nil, false},
	{"github-actions-runner", GitHub, "", nil, false},
}

// knownImage returns the entry for an image, or the zero image.
func knownImage(ref string) image {
	repository, _ := object.SplitImage(ref)
	if strings.Contains(repository, "redhat-github-actions/") && strings.HasSuffix(repository, "-runner") {
		repository = redHatImage // buildah-runner and the others keep the base image's entrypoint
	}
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

// imageIs reports whether the image's own name is one of the names.
func imageIs(c *object.Container, names ...string) bool {
	repository, _ := object.SplitImage(c.Image)
	return slices.Contains(names, baseName(repository))
}

func imageSays(c *object.Container, words ...string) bool {
	return slices.ContainsFunc(imageWords(c), func(word string) bool { return slices.Contains(words, word) })
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
}
