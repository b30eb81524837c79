// Package tools finds the real programs that the tests and the sandbox run.
package tools

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Root returns the checkout that this package was compiled from.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Path returns the named program in $RUNNERGATE_TOOLS or, if that is not set,
// in the folder that `make tools` fills. It never falls back on $PATH, where
// any version might be.
func Path(name string) (string, error) {
	dir := os.Getenv("RUNNERGATE_TOOLS")
	if dir == "" {
		dir = filepath.Join(Root(), ".tools", "bin")
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err == nil {
		_, err = exec.LookPath(path)
	}
	if err != nil {
		return "", fmt.Errorf("%s is not installed: run `make tools`: %w", name, err)
	}
	return path, nil
}
