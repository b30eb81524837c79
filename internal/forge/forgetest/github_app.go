package forgetest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// AppID is the ID of the GitHub fake's one App.
const AppID = "4711"

// signIn is a set of ways to sign in.
type signIn uint8

const (
	asAnonymous signIn = 1 << iota
	asToken
	asApp
	asInstallation
)

type caller struct {
	as    signIn
	owner string // of the installation
}

func (c caller) manages(t *entity) bool {
	return c.as == asToken || c.as == asInstallation && c.owner == t.owner()
}

// NewAppKey replaces the App's private key, and returns the new one as GitHub does.
func (g *GitHub) NewAppKey() ([]byte, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.appKey = key
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), nil
}

// InstallApp installs the App for an owner or "enterprises/NAME". It ends any
// earlier installation there, and that installation's tokens.
func (g *GitHub) InstallApp(owner string) error {
	return g.change(owner, func(t *entity) {
		g.lastID++
		g.installations[t.owner()] = g.lastID
	})
}

func (g *GitHub) authenticate(r *http.Request, accepts signIn) (caller, *answer) {
	header := r.Header.Get("Authorization")
	bearer := strings.TrimPrefix(strings.TrimPrefix(header, "Bearer "), "token ")
	access, issued := g.accessTokens[bearer]
	var who caller
	switch {
	case r.UserAgent() == "":
		return who, new(refusal(http.StatusForbidden, "Request forbidden by administrative rules."))
	case header == "":
		who.as = asAnonymous
	case bearer == g.Token:
		who.as = asToken
	case issued && g.now().Before(access.expires) && g.installations[access.to.owner()] == access.installation:
		who = caller{as: asInstallation, owner: access.to.owner()}
	case strings.HasPrefix(header, "Bearer ") && g.provesApp(bearer):
		who.as = asApp
	}
	switch {
	case who.as&accepts != 0:
		return who, nil
	case who.as == asInstallation && accepts != asApp:
		return who, new(refusal(http.StatusForbidden, "Resource not accessible by integration"))
	}
	return who, new(refusal(http.StatusUnauthorized, "Bad credentials"))
}

func (g *GitHub) provesApp(proof string) bool {
	var claims jwt.RegisteredClaims
	if g.appKey == nil {
		return false
	}
	_, err := jwt.ParseWithClaims(
		proof,
		&claims,
		func(*jwt.Token) (any, error) { return &g.appKey.PublicKey, nil },
		jwt.WithValidMethods(
			[]string{"RS256"},
		),
		jwt.WithIssuer(AppID),
		jwt.WithIssuedAt(),
		jwt.WithExpirationRequired(),
		jwt.WithTimeFunc(g.now),
	)
	return err == nil && claims.IssuedAt != nil && claims.ExpiresAt.Sub(g.now()) <= 10*time.Minute
}

func (g *GitHub) app(*http.Request, caller) answer {
	return ok(object{"id": 4711, "slug": "gatekeeper"})
}

func (g *GitHub) installation(owner string) object {
	return object{"id": g.installations[owner], "account": githubObject(g.named(owner)), "suspended_at": nil}
}

func (g *GitHub) findInstallation(r *http.Request, _ caller) answer {
	return g.about(r, func(t *entity) bool { return g.installations[t.owner()] != 0 },
		func(t *entity) answer { return ok(g.installation(t.owner())) })
}

func (g *GitHub) listInstallations(r *http.Request, _ caller) answer {
	list := []object{}
	for _, owner := range slices.Sorted(maps.Keys(g.installations)) {
		list = append(list, g.installation(owner))
	}
	return ok(githubPage(r, list))
}

func (g *GitHub) accessToken(r *http.Request, _ caller) answer {
	for owner, id := range g.installations {
		if strconv.FormatInt(id, 10) == r.PathValue("installation") {
			token, expires := "ghs_"+rand.Text(), g.now().Add(time.Hour).Truncate(time.Second)
			g.accessTokens[token] = issuedToken{to: g.named(owner), installation: id, expires: expires}
			return answer{status: http.StatusCreated, body: object{"token": token, "expires_at": expires.UTC()}}
		}
	}
	return notFound()
}
