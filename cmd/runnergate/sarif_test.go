package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xeipuuv/gojsonschema"
)

// sarifSchema comes from the library's source. Its own Validate would judge a re-encoded copy, not our bytes.
func sarifSchema(t *testing.T) *gojsonschema.Schema {
	t.Helper()
	library := reflect.TypeFor[sarif.Report]().PkgPath()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", library).Output()
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	require.NoError(t, err)
	_, literal, _ := strings.Cut(string(source), "`")
	schema, err := gojsonschema.NewSchema(gojsonschema.NewStringLoader(strings.Trim(literal, "`\n")))
	require.NoError(t, err)
	return schema
}

func TestSARIF(t *testing.T) {
	schema := sarifSchema(t)
	faults := func(log string) []gojsonschema.ResultError {
		result, err := schema.Validate(gojsonschema.NewStringLoader(log))
		require.NoError(t, err)
		return result.Errors()
	}
	dir := t.TempDir()
	t.Chdir(dir)
	writeFile(t, dir, "a #1.yaml", refusedRunner)
	writeFile(t, dir, "b.yaml", rollingRunner+"---\na: [")
	log := call("check", "-f", dir, "-o", "sarif").stdout
	assert.Empty(t, faults(log))
	assert.Empty(t, faults(checkText(tidyRunner, "-o", "sarif").stdout))
	assert.NotEmpty(t, faults(strings.Replace(log, `"level": "error"`, `"level": "deny"`, 1)), "the schema can fail")

	parsed, err := sarif.FromString(log)
	require.NoError(t, err)
	only := parsed.Runs[0]
	assert.False(t, *only.Invocations[0].ExecutionSuccessful)
	var got [][]any
	for _, result := range only.Results {
		assert.Equal(t, result.RuleID, only.Tool.Driver.Rules[result.RuleIndex].ID)
		place := result.Locations[0].PhysicalLocation
		got = append(got, []any{*result.RuleID, result.Level, *place.ArtifactLocation.URI, *place.Region.StartLine})
	}
	assert.Contains(t, got, []any{"invalid-annotation", "error", "a%20%231.yaml", 9})
	assert.Contains(t, got, []any{"recreate-strategy", "warning", "b.yaml", 5})
}
