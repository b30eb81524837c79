package release_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/tools"
)

// unpacked is where the Linux archive is unpacked, outside the checkout. It is first on the PATH.
func unpacked() string { return filepath.Join(scratch, "unpacked") }

var makeDist = sync.OnceValue(func() error {
	_, err := shell(scratch, "make -C '"+tools.Root()+"' dist DIST=\"$PWD/dist\"\n"+
		"mkdir unpacked\ntar -xzf dist/runnergate_*_linux_*.tar.gz -C unpacked")
	return err
})

func version(t *testing.T) string {
	t.Helper()
	var chart struct{ AppVersion string }
	require.NoError(t, yaml.Unmarshal([]byte(checkoutFile(t, "manifests/chart/Chart.yaml")), &chart))
	return chart.AppVersion
}

func checkoutFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(tools.Root(), path))
	require.NoError(t, err)
	return string(text)
}

func mustRun(t *testing.T, dir, script string) string {
	t.Helper()
	output, err := shell(dir, script)
	require.NoError(t, err)
	return output
}

func TestDistHasTheArchiveTheChartAndTheirChecksums(t *testing.T) {
	require.NoError(t, makeDist())
	dist, v := filepath.Join(scratch, "dist"), version(t)
	assert.Equal(t, "runnergate-"+v+".tgz: OK\nrunnergate_"+v+"_linux_"+runtime.GOARCH+".tar.gz: OK\n",
		mustRun(t, dist, "sha256sum --check checksums.txt"))
	assert.Contains(t, mustRun(t, dist, "helm template runnergate runnergate-*.tgz --set dashboard.enabled=true"),
		"runnergate.json: |")
}

func TestTheUnpackedArchiveChecksAndServes(t *testing.T) {
	require.NoError(t, makeDist())
	binary := filepath.Join(unpacked(), "runnergate")
	program, err := elf.Open(binary)
	require.NoError(t, err)
	defer program.Close()
	assert.Nil(t, program.Section(".interp"), "it must need no C library")
	assert.Contains(t, mustRun(t, unpacked(), "./runnergate version"), "runnergate "+version(t)+" ")

	runner := checkoutFile(t, "manifests/examples/runner.yaml")
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "runner.yaml"), []byte(runner), 0o600))
	assert.Contains(t, mustRun(t, dir, binary+" check runner.yaml"), "[recreate-strategy]")

	t.Chdir(dir)
	s, err := sandbox.Start(t.Context(), sandbox.Options{Binary: binary})
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.Stop()) }()
	require.NoError(t, s.Kubectl(t.Context(), "", "create", "namespace", "ci").Err)
	assertRunnerGetsAToken(t, s, s.Gitea, "runner")
}
