package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"go.yaml.in/yaml/v3"
)

const maxFileBytes = 1 << 20

// ReadFile is os.ReadFile for a file that a ConfigMap or a Secret could hold. It refuses a larger one.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of 1 MiB", path)
	}
	return content, err
}

// Load reads and checks the file at path.
func Load(path string) (*Config, error) {
	text, err := ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	cfg, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("config %s: %w", path, err)
	}
	return cfg, nil
}

// Parse decodes a configuration, fills in defaults and reports every bad key.
func Parse(text []byte) (*Config, error) {
	if len(text) > maxFileBytes {
		return nil, errors.New("the file is over the limit of 1 MiB")
	}
	cfg, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	return cfg, nil
}

func onlyDocument(text []byte) (*Config, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var found *Config
	for {
		var cfg *Config
		switch err := decoder.Decode(&cfg); {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, fmt.Errorf("the file is empty: it needs at least apiVersion: %s and kind: %s", APIVersion, Kind)
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, explain(err, text)
		case cfg != nil && found != nil:
			return nil, errors.New("the file holds more than one document: merge them into one")
		case cfg != nil:
			found = cfg
		}
	}
}

var (
	unknownKey = regexp.MustCompile(`(?s)^(line \d+): field (.*) not found in type \S+$`)
	wrongShape = regexp.MustCompile(`(?s)^line (\d+): cannot unmarshal .* into (\S+)$`)
)

// explain restates the decoder's errors in terms of keys, not Go types, and
// leaves out the values, one of which may be a pasted credential.
func explain(err error, text []byte) error {
	var typeErr *yaml.TypeError
	if !errors.As(err, &typeErr) {
		return err
	}
	problems := make([]error, len(typeErr.Errors))
	for i, problem := range typeErr.Errors {
		if m := unknownKey.FindStringSubmatch(problem); m != nil {
			problem = fmt.Sprintf("%s: unknown key %q", m[1], m[2])
		} else if m := wrongShape.FindStringSubmatch(problem); m != nil {
			problem = fmt.Sprintf("line %s: %s must be %s", m[1], keysOnLine(text, m[1]), shapeOf(m[2]))
		}
		problems[i] = errors.New(problem)
	}
	return errors.Join(problems...)
}

// WithForges returns a checked copy of the configuration that has other forges.
func (c Config) WithForges(forges []Forge) (*Config, error) {
	c.APIVersion, c.Kind, c.Forges, c.Directory = APIVersion, Kind, forges, nil
	return &c, c.complete()
}
