package transport

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"runnergate.io/runnergate/internal/forge"
)

const maxFileBytes = 1 << 20

// File returns what a file holds now. Credentials are read afresh for each call
// to a forge, which costs far more.
type File func() ([]byte, error)

// Text returns the file's text, with no byte order mark or outer space.
func (f File) Text() (string, error) {
	if f == nil {
		return "", errors.New("no file is named")
	}
	text, err := f()
	if err != nil {
		return "", err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return "", err
	}
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return "", errors.New("the file is empty")
	}
	return string(text), nil
}

// ReadFile is os.ReadFile for files that a Secret could hold.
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

// TokenFile holds an API token.
type TokenFile File

// Check says what is wrong with the file, for whoever configured it.
func (f TokenFile) Check() error {
	_, err := f.read()
	return err
}

// Read returns the token that the file holds now.
func (f TokenFile) Read() (string, error) {
	token, err := f.read()
	if err != nil {
		return "", forge.Errorf(forge.Refused, "the forge's tokenFile cannot be read, or holds no token")
	}
	return token, nil
}

func (f TokenFile) read() (string, error) {
	token, err := File(f).Text()
	switch {
	case err != nil:
		return "", err
	case !forge.LooksLikeToken(token):
		return "", errors.New("the file must hold the token alone, on one line")
	}
	return token, nil
}
