package transport

import (
	"bytes"
	"cmp"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"runnergate.io/runnergate/internal/forge"
)

// File returns what a file holds now. Credentials are read again for each call to a forge, which costs far more.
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

// Token returns the API token that the file holds. Its error is for whoever configured the file.
func (f File) Token() (string, error) {
	token, err := f.Text()
	if err != nil || !forge.LooksLikeToken(token) {
		return "", cmp.Or(err, errors.New("the file must hold the token alone, on one line"))
	}
	return token, nil
}
