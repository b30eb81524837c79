package files

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Exists reports whether a path leads to anything.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsDirectory reports whether a path leads to a directory.
func IsDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsWithin reports whether a path is a directory or is under it. Any path is within "".
func IsWithin(directory, path string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(directory, string(filepath.Separator)))
	return directory == "" || found && (rest == "" || rest[0] == filepath.Separator)
}

// HasExtension ignores the letter case of the path.
func HasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// IsManifest reports whether a file is named as YAML or JSON.
func IsManifest(path string) bool { return HasExtension(path, ".yaml", ".yml", ".json") }

// CheckReadable returns an error unless a path leads to a regular file within a repository, which may be "".
func CheckReadable(path, repository string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return errors.New("it does not exist")
	}
	if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() {
		return errors.New("it is neither a file nor a directory with a kustomization")
	}
	if !IsWithin(repository, target) {
		return errors.New("it is outside the repository")
	}
	return nil
}
