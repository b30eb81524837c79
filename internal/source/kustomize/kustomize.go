// Package kustomize builds kustomizations with kustomize's own code. It runs no plugin, and downloads only if asked.
package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/types"

	"runnergate.io/runnergate/internal/memo"
	"runnergate.io/runnergate/internal/source/files"
)

// Builder builds kustomizations. It may be used concurrently, and must be closed.
type Builder struct {
	// Worker is a command that calls Serve.
	Worker []string
	// Pull allows remote bases and files.
	Pull bool
	// Scratch is a temporary directory that the caller removes.
	Scratch  string
	Outlines *files.Outlines

	loaded memo.Map[string, *Kustomization]
	mutex  sync.Mutex
	idle   []*worker
}

// Request is a build.
type Request struct {
	*Kustomization
	// Repository is the directory outside of which nothing is read, or "".
	Repository string
	// Origin is for the objects that come from no local file.
	Origin files.Origin
	// Extra are more resources of the kustomization.
	Extra []Document
	// Charts renders a kustomization's helmCharts.
	Charts func(*Kustomization) []Document
}

// Document is the text of objects that were built or rendered.
type Document struct {
	Text []byte
	// Path is the file that it came from, or "".
	Path   string
	Origin files.Origin
}

// Result is what a build made and what it read. A build that fails still has its Inputs and Omitted.
type Result struct {
	Documents []Document
	// Inputs are the local files that it needs, its kustomizations among them.
	Inputs []string
	// Omitted are the remote resources and the plugins that it was built without.
	Omitted []Omission
}

// Omission is an entry of a kustomization that was left out.
type Omission struct {
	File   string
	Entry  string
	Reason error
	// IsPatch is set if it could change the objects of the other entries.
	IsPatch bool
	// OnlySecrets is set for a plugin that decrypts Secrets, without which no verdict changes.
	OnlySecrets bool
}

// Overlay returns a kustomization that exists on no disk, of absolute paths or of those relative to a directory.
// It is beside that directory, as kustomize takes a base above an overlay for a cycle.
func Overlay(directory string, spec types.Kustomization) *Kustomization {
	beside := directory + ".runnergate"
	relative := func(entries []string) (paths []string) {
		for _, entry := range entries {
			if !filepath.IsAbs(entry) && !remoteEntry.MatchString(entry) {
				entry = filepath.Join(directory, entry)
			}
			if path, err := filepath.Rel(beside, entry); err == nil {
				entry = path
			}
			paths = append(paths, entry)
		}
		return paths
	}
	spec.Resources, spec.Components = relative(spec.Resources), relative(spec.Components)
	return &Kustomization{Kustomization: spec, File: filepath.Join(beside, "kustomization.yaml")}
}

// With returns the kustomization with changes, made to it in place as Flux and Argo CD make them. In an overlay they
// would differ: its own patches could not apply to an added component, for one.
func (k Kustomization) With(changes types.Kustomization) *Kustomization {
	k.Namespace = cmp.Or(changes.Namespace, k.Namespace)
	k.NamePrefix, k.NameSuffix = cmp.Or(changes.NamePrefix, k.NamePrefix), cmp.Or(changes.NameSuffix, k.NameSuffix)
	k.Components, k.Patches = slices.Concat(k.Components, changes.Components), slices.Concat(k.Patches, changes.Patches)
	k.Replicas = slices.Concat(k.Replicas, changes.Replicas)
	k.Images = append(slices.DeleteFunc(slices.Clone(k.Images), func(own types.Image) bool {
		return slices.ContainsFunc(changes.Images, func(image types.Image) bool { return image.Name == own.Name })
	}), changes.Images...)
	annotations := map[string]string{}
	maps.Copy(annotations, k.CommonAnnotations)
	maps.Copy(annotations, changes.CommonAnnotations)
	k.CommonAnnotations = annotations
	return &k
}

// plan is a build with its kustomizations rewritten, so that kustomize meets nothing that it may not do.
type plan struct {
	*Builder
	Request
	Result
	replaced map[string][]byte
	extra    map[string]Document
	added    []*Kustomization
	patches  []files.Origin // innermost first
	problems []error
}

// Build builds a kustomization.
func (b *Builder) Build(ctx context.Context, r Request) (Result, error) {
	p := &plan{Builder: b, Request: r, replaced: map[string][]byte{}, extra: map[string]Document{}}
	p.add(r.Kustomization)
	if len(p.problems) > 0 {
		return p.Result, p.problems[0]
	}
	directory := filepath.Dir(r.File)
	j := job{Directory: directory, Replaced: p.replaced, Repository: r.Repository, Scratch: b.Scratch, Pull: b.Pull}
	objects, err := b.run(ctx, j)
	if err != nil {
		return p.Result, p.explain(err)
	}
	patches := files.Layered(p.patches...)
	for _, o := range objects {
		d := Document{Origin: r.Origin}
		path := filepath.Join(directory, o.Path)
		if extra, isExtra := p.extra[path]; isExtra {
			d = Document{Path: extra.Path, Origin: files.Layered(r.Origin, extra.Origin)}
		} else if o.Path != "" && !remoteEntry.MatchString(o.Path) {
			d = Document{Path: path, Origin: files.Layered(b.Outlines.File(path), b.Outlines.Object(path))}
		}
		d.Text, d.Origin = o.JSON, files.Layered(d.Origin, patches)
		p.Documents = append(p.Documents, d)
	}
	return p.Result, nil
}

// add plans a kustomization and its bases.
func (p *plan) add(original *Kustomization) {
	if _, added := p.replaced[original.File]; added {
		return
	}
	p.replaced[original.File], p.Inputs = nil, append(p.Inputs, original.File)
	if original.Err != nil {
		p.problems = append(p.problems, original.Err)
		return
	}
	k := *original
	for _, list := range k.entries() {
		isPlugin := list != &k.Resources && list != &k.Components
		omission := Omission{File: k.File, IsPatch: list == &k.Components || list == &k.Transformers}
		*list = slices.DeleteFunc(slices.Clone(*list), func(entry string) bool {
			return p.omits(&k, entry, isPlugin, omission)
		})
	}
	for _, input := range k.Inputs() {
		if err := files.CheckReadable(input, p.Repository); err != nil {
			p.problems = append(p.problems, fmt.Errorf("it needs %s, and %w", p.Outlines.Name(input), err))
		} else if p.IsKustomization(input) {
			p.add(p.Load(input))
		} else {
			p.Inputs = append(p.Inputs, input)
		}
	}
	for _, path := range append(k.local(k.patchFiles()), k.File) {
		p.patches = append(p.patches, p.Outlines.Object(path))
	}
	p.added = append(p.added, original)
	p.rewrite(&k)
}

func (p *plan) rewrite(k *Kustomization) {
	var extra []Document
	if len(k.HelmCharts) > 0 {
		extra = p.Charts(k)
	}
	if k.File == p.File {
		extra = append(extra, p.Extra...)
	}
	for i, document := range extra {
		name := ".rendered-" + strconv.Itoa(i) + ".yaml"
		path := filepath.Join(filepath.Dir(k.File), name)
		k.Resources, p.replaced[path], p.extra[path] = append(k.Resources, name), document.Text, document
	}
	k.HelmCharts, k.BuildMetadata = nil, []string{types.OriginAnnotations}
	text, err := json.Marshal(k.Kustomization)
	if p.replaced[k.File] = text; err != nil {
		p.problems = append(p.problems, err)
	}
}

var (
	builtinPlugin = regexp.MustCompile(`apiVersion"?:\s*["']?builtin\b`)
	secretsPlugin = regexp.MustCompile(`(?i)kind"?:\s*["']?(?:ksops|sops\w*)`)
	chartPlugin   = regexp.MustCompile(`HelmChartInflationGenerator`)
	// gitOption is a ref that git would take for an option.
	gitOption = regexp.MustCompile(`(?i)=(?:-|%2d)`)
)

// omits reports whether an entry must be left out, and records it if so.
func (p *plan) omits(k *Kustomization, entry string, isPlugin bool, omission Omission) bool {
	omission.Entry = entry
	switch isRemote := remoteEntry.MatchString(entry); {
	case isRemote && !p.Pull:
		omission.Reason = ErrNeedsPull
	case isRemote && gitOption.MatchString(entry):
		omission.Reason = errors.New("its ref starts with a hyphen")
	case isRemote || !isPlugin:
		return false
	default:
		text := []byte(entry)
		if isInline(entry) {
			omission.Entry = "an inline plugin"
		} else if path := k.path(entry); files.CheckReadable(path, p.Repository) != nil {
			return false // it is a directory, or add will report it
		} else {
			text, _ = files.ReadFile(path)
			p.Inputs = append(p.Inputs, path)
		}
		if builtinPlugin.Match(text) && !chartPlugin.Match(text) {
			return false
		}
		omission.Reason, omission.OnlySecrets = errors.New("check runs no plugin"), secretsPlugin.Match(text)
	}
	p.Omitted = append(p.Omitted, omission)
	return true
}

// explain prefers the file and line of broken YAML, which kustomize does not give, to its error.
func (p *plan) explain(err error) error {
	for _, k := range p.added {
		for _, path := range k.local(slices.Concat(k.Resources, k.patchFiles())) {
			text, _ := files.ReadFile(path) // add has checked it
			p.problems = append(p.problems, files.ParseFound(p.Outlines.Name(path), text).Problems...)
		}
	}
	if len(p.problems) == 0 {
		return err
	}
	return slices.MinFunc(p.problems, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
}
