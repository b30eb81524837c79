package files

import (
	"bytes"
	"regexp"
	"strings"
)

// These patterns are for text that cannot be read as a workload. They only decide whether leaving it unchecked is
// an error, so they err on the side of a match. They are applied to lower-case text.
const runnerSoftware = `(?:act[-_]runner|(?:gitea|forgejo|github|gha?|actions?)[-_/](?:actions?[-_/])?runner)`

var (
	// withoutLookalikes removes ARC's controllers, their namespace, and the images that jobs run in.
	withoutLookalikes = strings.NewReplacer("gha-runner-scale-set-controller", "", "actions-runner-controller", "",
		"actions-runner-system", "", "runner-images", "")
	runnerText = regexp.MustCompile(
		`(?:image|repository|chart|command)"?\s*[:=][^,\n]{0,200}` + runnerSoftware +
			`|` + runnerSoftware + `(?:["',\s-]+(?:register|daemon|one-job)|:[v\d{$]|:latest)` +
			`|githubconfigurl|(?:gitea|forgejo)_(?:runner_|instance_url)|runnergate\.io/scope` +
			`|kind"?\s*:\s*["']?(?:runnerdeployment|(?:autoscaling)?runnerset)\b`)

	runnerName  = regexp.MustCompile(runnerSoftware + `|(?:^|[^a-z])runners?(?:[^a-z]|$)|(?:gitea|forgejo)-actions`)
	otherRunner = regexp.MustCompile(
		`(?:gitlab|drone|woodpecker|semaphore|circleci|bitbucket|n8n|task|test|model|tf|terraform)[-_/]runners?`)
)

// LooksLikeRunner reports whether a file, a template or Helm values name a runner's image, chart, command or
// variables.
func LooksLikeRunner(text []byte) bool {
	var passages []byte // the pattern is slow, and little of a text could match
	for line := range bytes.Lines(bytes.ToLower(text)) {
		if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			passages = appendPassages(passages, []byte(withoutLookalikes.Replace(string(line))))
		}
	}
	return runnerText.Match(passages)
}

// appendPassages appends the parts of a line around the words that any match has.
func appendPassages(passages, line []byte) []byte {
	const before, after, enough = 250, 50, 1 << 20
	for _, word := range []string{"runner", "githubconfigurl", "_instance_url"} {
		for from := 0; len(passages) < enough; {
			i := bytes.Index(line[from:], []byte(word))
			if i < 0 {
				break
			}
			from += i + len(word)
			passages = append(append(passages, line[max(from-before, 0):min(from+after, len(line))]...), '\n')
		}
	}
	return passages
}

// NamedLikeRunner reports whether any of the names of a release, a chart or a directory suggests a runner.
func NamedLikeRunner(names ...string) bool {
	text := withoutLookalikes.Replace(strings.ToLower(strings.Join(names, " ")))
	return runnerName.MatchString(otherRunner.ReplaceAllString(text, ""))
}
