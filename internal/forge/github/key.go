package github

import (
	"crypto/rsa"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/forge/transport"
)

// KeyFile holds an App's private key.
type KeyFile transport.File

// Check says what is wrong with the file, for whoever configured it.
func (f KeyFile) Check() error {
	_, err := f.read()
	return err
}

func (f KeyFile) read() (*rsa.PrivateKey, error) {
	text, err := transport.File(f).Text()
	if err != nil {
		return nil, err
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(text))
	if err != nil {
		return nil, errors.New("the file must hold the App's RSA private key in PEM form, as GitHub gave it")
	}
	return key, nil
}

// sign returns the App's proof of identity. GitHub takes none that was issued
// in its future or lasts more than ten minutes, so now is by its clock.
func (f KeyFile) sign(appID string, now time.Time) (string, error) {
	key, err := f.read()
	if err != nil {
		return "", forge.Errorf(forge.Refused, "the App's privateKeyFile cannot be read, or holds no key")
	}
	return jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:    appID,
		IssuedAt:  jwt.NewNumericDate(now.Add(-time.Minute)),
		ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).SignedString(key)
}
