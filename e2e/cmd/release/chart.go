package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const defaultRepository = "repository: localhost/runnergate\n"

// packageChart returns the chart's archive. If there is a registry, the chart's default image is the one there.
func (r *release) packageChart(ctx context.Context) (archive string, err error) {
	chart := filepath.Join(r.work, "chart")
	if err := os.CopyFS(chart, os.DirFS(filepath.Join("manifests", "chart"))); err != nil {
		return "", err
	}
	if r.registry != "" {
		if err := setRepository(filepath.Join(chart, "values.yaml"), r.repository()); err != nil {
			return "", err
		}
	}
	return filepath.Join(r.work, "runnergate-"+r.version+".tgz"), execute(exec.CommandContext(ctx, r.helm,
		"package", chart, "--version="+r.version, "--app-version="+r.version, "--destination="+r.work))
}

func (r *release) repository() string { return r.registry + "/runnergate" }

// setRepository edits the text, so that `helm show values` keeps its comments.
func setRepository(valuesFile, repository string) error {
	values, err := os.ReadFile(valuesFile)
	if err != nil {
		return err
	}
	before, after, found := strings.Cut(strings.ReplaceAll(string(values), "\r\n", "\n"), defaultRepository)
	if !found {
		return errors.New("the chart's values.yaml does not have the line " + strconv.Quote(defaultRepository))
	}
	return os.WriteFile(valuesFile, []byte(before+"repository: "+strconv.Quote(repository)+"\n"+after), 0o644)
}
