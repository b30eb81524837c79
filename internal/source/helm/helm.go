// Package helm renders charts with the helm program, which can be stopped at a limit and adds nothing to the server.
package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"runnergate.io/runnergate/internal/memo"
	"runnergate.io/runnergate/internal/source/files"
)

// Chart is a directory, or a name in a repository.
type Chart struct {
	Directory string

	Repository    string // an http, https or oci URL; empty if the input does not give it
	Name, Version string
	PlainHTTP     bool
}

// Release is a chart with its values.
type Release struct {
	Name, Namespace string
	Chart           Chart
	Values          Values
}

// Manifest is a rendered document.
type Manifest struct {
	Text []byte
	// Template is the absolute path of the file that it was rendered from, if that is a local file.
	Template string
	// FromValues is set if the object's spec is the values, or their section at ValuesKey.
	FromValues bool
	ValuesKey  string
}

// Rendered is the result of a release.
type Rendered struct {
	Manifests []Manifest
	// Omitted are the dependencies that were unavailable. The chart was rendered without them.
	Omitted []Omission
}

// Omission is a dependency that was not rendered, and why.
type Omission struct {
	Release
	Err error
}

// Renderer renders each distinct release once. It may be used concurrently.
type Renderer struct {
	// Pull allows downloads.
	Pull bool
	// Scratch is a temporary directory that the caller removes.
	Scratch string

	rendered memo.Map[string, Rendered]
	pulled   memo.Map[Chart, string]
	empty    memo.Map[string, string]
}

// Render renders a release. If it fails, the result still has the omitted dependencies.
func (h *Renderer) Render(ctx context.Context, r Release) (Rendered, error) {
	if r.isScaleSet() {
		manifest, err := r.scaleSet()
		if err != nil {
			return Rendered{}, err
		}
		return Rendered{Manifests: []Manifest{manifest}}, nil
	}
	key, err := json.Marshal(r)
	if err != nil {
		return Rendered{}, err
	}
	return h.rendered.Get(string(key), func() (result Rendered, err error) {
		var chart string
		r.Values = r.offlineDefaults().Merge(r.Values)
		if r.Chart.Directory == "" {
			chart, err = h.pull(ctx, r.Chart)
		} else {
			chart, err = h.withDependencies(ctx, r, &result, 0)
		}
		if err != nil {
			return result, err
		}
		output, err := h.template(ctx, r, chart)
		result.Manifests = append(result.Manifests, manifestsOf(output, r.Chart.Directory)...)
		return result, err
	})
}

var releaseName = regexp.MustCompile(`^[a-z0-9](?:[-.a-z0-9]{0,51}[a-z0-9])?$`)

// DefaultName is the release name that helm template uses when it is given none.
const DefaultName = "release-name"

func (h *Renderer) template(ctx context.Context, r Release, chart string) ([]byte, error) {
	values, err := json.Marshal(r.Values.Merge(nil))
	if err != nil {
		return nil, err
	}
	if !releaseName.MatchString(r.Name) { // it has a placeholder, or Flux would shorten it
		r.Name = DefaultName
	}
	return h.run(ctx, command{
		// Helm would download the schemas that a chart's own schema refers to.
		args:   []string{"template", r.Name, chart, "--namespace=" + r.Namespace, "--values=-", "--skip-schema-validation"},
		env:    "GOMEMLIMIT=300MiB",
		stdin:  values,
		limits: renderLimits,
	})
}

func manifestsOf(output []byte, directory string) (manifests []Manifest) {
	for _, part := range bytes.Split(append([]byte("\n"), output...), []byte("\n---\n# Source: "))[1:] {
		source, text, _ := bytes.Cut(part, []byte("\n"))
		m := Manifest{Text: append(bytes.Clone(text), '\n')}
		_, inChart, _ := strings.Cut(string(source), "/")
		if path := filepath.Join(directory, inChart); directory != "" && filepath.IsLocal(inChart) && files.Exists(path) {
			m.Template = path
		}
		manifests = append(manifests, m)
	}
	return manifests
}

// otherSoftware matches charts that are no runner, whatever their release is called. Any other may be a generic one.
var otherSoftware = regexp.MustCompile(`^(?:gitea|forgejo|` +
	`(?:gitlab|drone|woodpecker|jenkins|buildkite|tekton|renovate|minio|seaweedfs|garage|harbor|nexus|docker-registry|` +
	`postgres(?:ql)?|cloudnative-pg|mysql|mariadb|mongodb|redis|valkey|memcached|rabbitmq|kafka|buildkit|squid|` +
	`verdaccio|athens|grafana|loki|prometheus|keda|karpenter|cert-manager|external-secrets|sealed-secrets)(?:-.*)?)$`)

// forgesRunner matches a chart such as keda-github-runner, whose name only starts with other software.
var forgesRunner = regexp.MustCompile(`(?:github|gitea|forgejo|actions?|act|gha?)-runner`)

// LooksLikeRunner reports whether the names, the values or a local chart's files suggest a runner.
func (r Release) LooksLikeRunner() bool {
	values, _ := json.Marshal(r.Values) // they were decoded from JSON
	isGiteas := r.Chart.Name == "actions" && strings.Contains(r.Chart.Repository+" "+r.Name, "gitea") ||
		r.Chart.Name == "gitea" && r.Values.get("actions.enabled") == true
	if r.Chart.Name == "gitea" || r.Chart.Name == "forgejo" { // the server reads the token that it is to accept
		values = bytes.ReplaceAll(values, []byte("_RUNNER_REGISTRATION_TOKEN"), nil)
	}
	isOther := otherSoftware.MatchString(r.Chart.Name) && !forgesRunner.MatchString(r.Chart.Name)
	isNamed := files.NamedLikeRunner(r.Name, r.Chart.Name) && !isOther
	return isGiteas || isNamed || files.LooksLikeRunner(values) ||
		r.Chart.Directory != "" && MentionsAny(r.Chart.Directory, files.LooksLikeRunner)
}

// MentionsAny reports whether a test holds for the values or any template of a local chart.
func MentionsAny(directory string, test func(text []byte) bool) (found bool) {
	_ = filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error { // errors are passed over
		if !found && err == nil && entry.Type().IsRegular() && files.HasExtension(path, ".yaml", ".yml", ".tpl") {
			text, _ := files.ReadFile(path)
			found = !strings.Contains(path[len(directory):], "crds") && test(text)
		}
		return nil
	})
	return found
}
