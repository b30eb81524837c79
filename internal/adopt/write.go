package adopt

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
)

// Write puts the values and the patches in a directory. An install has its values already.
func (p *Plan) Write(dir string) (err error) {
	p.dir = dir
	if err := os.MkdirAll(filepath.Join(dir, "patches"), 0o750); err != nil {
		return err
	}
	if !p.installed {
		if p.valuesFile, err = write(filepath.Join(dir, "values.yaml"), func() ([]byte, error) {
			return valuesYAML(p.config)
		}); err != nil {
			return err
		}
	}
	for _, w := range p.runners() {
		if w.patch.isEmpty() {
			continue
		}
		name := strings.ToLower(w.Metadata.Namespace + "." + w.Kind + "." + w.Metadata.Name + ".yaml")
		if w.patchFile, err = write(filepath.Join(dir, "patches", name), w.patchYAML); err != nil {
			return err
		}
	}
	return nil
}

const newSuffix = ".new"

// write returns the file's name. It keeps a file with other content, which may have been edited or be in use.
func write(file string, render func() ([]byte, error)) (string, error) {
	content, err := render()
	if err != nil {
		return "", err
	}
	if old, err := os.ReadFile(file); err == nil && !bytes.Equal(old, content) {
		file += newSuffix
	}
	return file, os.WriteFile(file, content, 0o600)
}
