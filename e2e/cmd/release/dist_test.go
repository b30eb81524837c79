package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests of make dist build for Linux only, since each cross-compilation takes minutes.
func TestTheArchiveForWindowsIsAZipFile(t *testing.T) {
	dir := t.TempDir()
	files := fstest.MapFS{"runnergate.exe": {Data: []byte("program")}, "docs/install.md": {Data: []byte("guide")}}
	require.NoError(t, os.CopyFS(dir, files))
	name, content, err := (&release{version: "1.2.3"}).pack(dir, platform{"windows", "arm64"})
	require.NoError(t, err)
	assert.Equal(t, "runnergate_1.2.3_windows_arm64.zip", name)
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	for path, file := range files {
		unpacked, err := fs.ReadFile(archive, path)
		require.NoError(t, err)
		assert.Equal(t, file.Data, unpacked)
	}
}
