package runner

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/shell"
)

// image is what is known of a runner image.
type image struct {
	flavor       Flavor
	tokenEnv     string // the variable from which its entrypoint registers, if it does
	official     bool   // false for a name that unrelated builds use too, which may read other variables
	noEntrypoint bool   // it holds the program, and nothing that starts it
	// With one of these variables, it gets a token itself: always, or only if it is given none.
	mintsFrom, fallsBackOn []string
}

var (
	officialGitea = image{flavor: Gitea, tokenEnv: giteaTokenEnv, official: true}
	summerwind    = image{flavor: GitHub, tokenEnv: githubTokenEnv, official: true}
	myoung34      = image{flavor: GitHub, tokenEnv: githubTokenEnv, official: true, mintsFrom: myoungMintingEnvs}
	redHat        = image{
		flavor: GitHub, tokenEnv: githubTokenEnv, official: true, fallsBackOn: []string{"GITHUB_PAT", "GITHUB_APP_ID"},
	}
)

// images is keyed by the last one or two elements of a repository, so that mirrors match.
var images = map[string]image{
	"act_runner":                               officialGitea,
	"gitea/runner":                             officialGitea,
	"docker.gitea.com/runner":                  officialGitea,
	"gitea-act-runner":                         officialGitea,
	"act-runner":                               {flavor: Gitea, tokenEnv: giteaTokenEnv},
	"gitea-runner":                             {flavor: Gitea, tokenEnv: giteaTokenEnv},
	"forgejo/runner":                           {flavor: Forgejo, official: true, noEntrypoint: true},
	"forgejo-runner":                           {flavor: Forgejo},
	"myoung34/github-runner":                   myoung34,
	"myoung34/docker-github-actions-runner":    myoung34,
	"summerwind/actions-runner":                summerwind,
	"actions-runner-controller/actions-runner": summerwind,
	"actions-runner-dind":                      summerwind,
	"actions-runner-dind-rootless":             summerwind,
	"actions/actions-runner":                   {flavor: GitHub, noEntrypoint: true},
	"actions-runner":                           {flavor: GitHub},
	"github-runner":                            {flavor: GitHub},
	"github-actions-runner":                    {flavor: GitHub},
}

// identifyImage returns the last element of an image's repository, and what is known of the image.
func identifyImage(ref string) (name string, known image) {
	repository, _ := object.SplitImage(ref)
	name = shell.BaseName(repository)
	owner := shell.BaseName(strings.TrimSuffix(repository, "/"+name))
	if owner == "redhat-github-actions" && hasWord(name, "runner") {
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
