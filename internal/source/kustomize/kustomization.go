package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"runnergate.io/runnergate/internal/source/files"
)

// Kustomization is a kustomization file.
type Kustomization struct {
	types.Kustomization
	// File is an absolute path.
	File string
	Err  error

	isManifest bool
}

// IsKustomization reports whether a file is one. A Flux Kustomization may be in a file of the same name.
func (b *Builder) IsKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) && !b.Load(path).isManifest
}

// In returns the kustomization of a directory, or nil.
func (b *Builder) In(directory string) *Kustomization {
	if file := fileIn(directory); b.IsKustomization(file) {
		return b.Load(file)
	}
	return nil
}

// fileIn returns the kustomization file of a directory, or "".
func fileIn(directory string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := os.Stat(filepath.Join(directory, name)); err == nil && info.Mode().IsRegular() {
			return filepath.Join(directory, name)
		}
	}
	return ""
}

// Load reads a kustomization file, once.
func (b *Builder) Load(file string) *Kustomization {
	k, _ := b.loaded.Get(file, func() (*Kustomization, error) {
		k := &Kustomization{File: file}
		k.Err = k.read(b.Outlines.Name(file))
		k.FixKustomization()
		return k, nil
	})
	return k
}

func (k *Kustomization) read(name string) error {
	if err := files.CheckReadable(k.File, ""); err != nil {
		return err
	}
	text, err := files.ReadFile(k.File)
	if err != nil {
		return err
	}
	set := files.ParseFound(name, text) // this also applies the limits, which kustomize's own parser lacks
	if k.isManifest = set.Count > 0; len(set.Problems) > 0 {
		return set.Problems[0]
	}
	if err := k.Unmarshal(text); err != nil {
		return fmt.Errorf("%s: %w", name, withoutValues(err))
	}
	return nil
}

// IsComponent reports whether the kustomization is only meant to be a part of others.
func (k *Kustomization) IsComponent() bool { return k.Kind == types.ComponentKind }

// path returns the real path of an entry, as kustomize sees a directory.
func (k *Kustomization) path(entry string) string {
	if filepath.IsAbs(entry) {
		return entry
	}
	path := filepath.Join(filepath.Dir(k.File), entry)
	if files.IsDirectory(path) {
		path, _ = filepath.EvalSymlinks(path) // it has just been followed
	}
	return path
}

// remoteEntry matches all that kustomize would download or clone.
var remoteEntry = regexp.MustCompile(`(?i)^(?:git::)?(?:\w+://|[a-z][\w-]*@|github\.com[/:])`)

// entries returns the lists whose entries are files, directories or URLs of objects.
func (k *Kustomization) entries() []*[]string {
	return []*[]string{&k.Resources, &k.Components, &k.Generators, &k.Transformers, &k.Validators}
}

// patchFiles returns the files of patches.
func (k *Kustomization) patchFiles() (entries []string) {
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // people still use it
		entries = append(entries, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // people still use it
		entries = append(entries, string(patch))
	}
	return entries
}

// dataFiles returns the other files that it reads.
func (k *Kustomization) dataFiles() []string {
	entries := slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, replacement := range k.Replacements {
		entries = append(entries, replacement.Path)
	}
	var sources []types.KvPairSources
	for _, generator := range k.ConfigMapGenerator {
		sources = append(sources, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		sources = append(sources, generator.KvPairSources)
	}
	for _, source := range sources {
		entries = append(entries, source.EnvSources...)
		for _, file := range source.FileSources {
			entries = append(entries, file[strings.Index(file, "=")+1:])
		}
	}
	for _, chart := range k.HelmCharts {
		entries = append(append(entries, chart.ValuesFile), chart.AdditionalValuesFiles...)
	}
	return entries
}

// ChartDirectory returns where a chart of helmCharts is, if it is there.
func (k *Kustomization) ChartDirectory(chart types.HelmChart) string {
	home := types.HelmDefaultHome
	if k.HelmGlobals != nil && k.HelmGlobals.ChartHome != "" {
		home = k.HelmGlobals.ChartHome
	}
	if chart.Version != "" && chart.Repo != "" {
		home = filepath.Join(home, chart.Name+"-"+chart.Version)
	}
	directory := k.path(filepath.Join(home, chart.Name))
	if !files.Exists(filepath.Join(directory, "Chart.yaml")) {
		return ""
	}
	return directory
}

// Inputs returns the local files that it names. A directory is given as its kustomization or its Chart.yaml.
func (k *Kustomization) Inputs() []string {
	entries := slices.Concat(k.patchFiles(), k.dataFiles())
	for _, list := range k.entries() {
		entries = append(entries, *list...)
	}
	inputs := k.local(entries)
	for _, chart := range k.HelmCharts {
		if directory := k.ChartDirectory(chart); directory != "" {
			inputs = append(inputs, filepath.Join(directory, "Chart.yaml"))
		}
	}
	return inputs
}

func (k *Kustomization) local(entries []string) (paths []string) {
	for _, entry := range entries {
		if entry != "" && !isInline(entry) && !remoteEntry.MatchString(entry) {
			path := k.path(entry)
			paths = append(paths, cmp.Or(fileIn(path), path))
		}
	}
	return paths
}

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

// quotable are the parts of kustomize's errors that hold no value. The rest may quote a secret.
var quotable = regexp.MustCompile(`already registered id: \S+|no matches for Id [^\s;]+|unknown field "[\w.-]+"|` +
	`no resource matches strategic merge patch "[^"\s]+"|missing (?:metadata\.name|kind|Resource metadata)|` +
	`cycle detected|is outside the repository|kustomization\.yaml is empty|multiple kustomization files|` +
	`expected kind [!= ]*'\w+'|\w+ operation does not apply|doc is missing (?:path|key): "?[\w/~.-]+"?|` +
	`Go struct field [\w.]+|must specify --enable-helm|external plugins disabled|only builtin plugins|` +
	`status code \d+|no 'git' program|git fetch|nothing selected by|` +
	`unable to find field "?[\w.]+"?|unable to parse SM or JSON patch|mapping key "[\w./-]+" already defined|` +
	`does not exist; cannot merge or replace|apiVersion for \w+ should be \S+|kind should be Kustomization`)

func withoutValues(err error) error {
	if strings.Contains(err.Error(), ErrNeedsPull.Error()) { // kustomize does not always wrap errors
		return ErrNeedsPull
	}
	if part := quotable.FindString(err.Error()); part != "" {
		return errors.New("kustomize failed (" + part + "); run it for the whole message")
	}
	return errors.New("kustomize failed; run it for the message")
}
