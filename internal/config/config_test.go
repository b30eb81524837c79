package config

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"runnergate.io/runnergate/internal/scope"
)

const sample = `apiVersion: runnergate.io/v1alpha1
kind: Config
forges:
  - name: home
    type: forgejo
    url: https://forge.example.com
    tokenFile: /etc/token
    grants:
      - namespaces: [ci]
        scopes: ["acme/*"]
rules: {token-literal: "off"}
`

func with(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }

func TestDefaultsAndGrants(t *testing.T) {
	cfg, err := Parse([]byte(sample))
	require.NoError(t, err)
	assert.Equal(t, Enforce, cfg.Mode)
	assert.Equal(t, time.Minute, cfg.Watch.Interval.Value())
	assert.Empty(t, cfg.Watch.Repairs)
	widgets := scope.Target{Forge: "home", Scope: scope.Scope{Level: scope.Repository, Owner: "acme", Repo: "widgets"}}
	assert.True(t, cfg.Directory.Allows("ci", widgets))
	assert.False(t, cfg.Directory.Allows("other", widgets))
}

func TestFilesAsPeopleSaveAndTypeThem(t *testing.T) {
	want, err := Parse([]byte(sample))
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with("\n", "\r\n"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF and a mark": "\uFEFF" + with("\n", "\r\n"),
		"UTF-16":          utf16,
		"empty documents": "---\n# café\n---\n" + sample + "---\n",
		"letter case":     with("home", "Home", "forgejo", "Forgejo", "token-literal", "Token-Literal", "off", "OFF"),
		"bare off":        with(`"off"`, "off"),
		"stray slash":     with(".com", ".com/"),
		"anchor":          with("name: home", "<<: &common {name: home}"),
	} {
		got, err := Parse([]byte(text))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestAFaultIsNamedAndNoCredentialRepeated(t *testing.T) {
	for want, text := range map[string]string{
		"the file is empty":                      "# nothing\n",
		"more than one document":                 sample + "---\n" + sample,
		"over the limit of 1 MiB":                sample + strings.Repeat("#", maxFileBytes),
		`line 7: unknown key "token"`:            with("tokenFile: /etc/token", "token: hunter2"),
		`line 7: "app" must be a mapping`:        with("tokenFile: /etc/token", "app: hunter2"),
		`line 10: "scopes" must be a list`:       with(`["acme/*"]`, "acme"),
		`"kind" already defined`:                 sample + "kind: Config\n",
		`mode: "dry-run" is not one of`:          sample + "mode: dry-run\n",
		"watch.interval":                         sample + "watch: {interval: 60}\n",
		"watch.repairs[0]":                       sample + "watch: {repairs: [all]}\n",
		`rules["token-literal"]`:                 with("off", "deny"),
		"forges[0].url: it is not an http":       with("https://", ""),
		"forges[0].url: must not hold a user":    with("https://", "https://me:hunter2@"),
		"forges[0].tokenFile: is required":       with("/etc/token", ""),
		"forges[0].app: is for type github only": with("tokenFile: /etc/token", "app: {id: 1}"),
		"forges[0].grants[0].namespaces[0]":      with("[ci]", "[ci ops]"),
		"forges[0].grants[0].scopes: needs":      with(`"acme/*"`, ""),
		"only GitHub has enterprises":            with("acme/*", "enterprises/acme"),
		"GitHub has no instance-wide runners":    with("acme/*", "@instance", "forgejo", "github"),
		`forges[1].name: "home" is used twice`:   with("rules:", "  - {name: HOME}\nrules:"),
	} {
		_, err := Parse([]byte(text))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
