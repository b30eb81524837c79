package scope

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"
)

func parse(t *testing.T, text string) Scope {
	t.Helper()
	s, err := Parse(text)
	require.NoError(t, err)
	return s
}

func forgeAt(t *testing.T, name string, urls ...string) *KnownForge {
	t.Helper()
	f := &KnownForge{Name: name}
	for _, text := range urls {
		address, err := ParseAddress(text)
		require.NoError(t, err)
		f.Addresses = append(f.Addresses, address)
	}
	return f
}

func TestScopesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]Scope{
		"\tAcme / Widgets.git/\r\n": {Repository, "acme", "widgets"},
		"/acme/.github":             {Repository, "acme", ".github"},
		"ACME/":                     {Owner, "acme", ""},
		"@Instance":                 {Level: Instance},
		"Enterprises/Acme":          {Enterprise, "acme", ""},
	} {
		assert.Equal(t, want, parse(t, text), text)
	}
	for _, text := range []string{
		"", "/", "a/b/c", "a//b", "a/..", "../a", "a b", "a%2fb", "a?b", "\u212a", "a/.git", "@other",
		strings.Repeat("a", 101),
	} {
		_, err := Parse(text)
		assert.Error(t, err, text)
	}
}

func TestAPatternMatchesOneLevel(t *testing.T) {
	for text, want := range map[string][]string{
		"acme": {"acme"}, "Acme/*": {"acme/widgets"}, "*": {"acme", "acme2"}, "*/*": {"acme/widgets", "acme2/a"},
		"acme? / a.git": {"acme2/a"}, "@instance": {"@instance"}, "enterprises/acme": {"enterprises/acme"},
	} {
		pattern, err := ParsePattern(text)
		require.NoError(t, err)
		var matched []string
		for _, name := range []string{"acme", "acme2", "acme/widgets", "acme2/a", "@instance", "enterprises/acme"} {
			if pattern.Matches(parse(t, name)) {
				matched = append(matched, name)
			}
		}
		assert.Equal(t, want, matched, text)
	}
	_, err := ParsePattern("enterprises/*")
	assert.Error(t, err)
}

func TestAGrantNeedsItsOwnNamespaceAndScope(t *testing.T) {
	pattern := func(text string) []Pattern { return []Pattern{{level: Owner, glob: text}} }
	d := Directory{{Name: "home", Grants: []Grant{{[]string{"ci-*"}, pattern("acme")}, {[]string{"ops"}, pattern("ops")}}}}
	assert.True(t, d.Allows("ci-a", Target{"home", parse(t, "acme")}))
	assert.False(t, d.Allows("ci-a", Target{"home", parse(t, "ops")}))
	assert.False(t, d.Allows("ci-a", Target{"other", parse(t, "acme")}))
}

func TestAURLIsReadAgainstTheForges(t *testing.T) {
	d := Directory{
		forgeAt(t, "root", "https://example.com", "http://git.ci.svc:3000"),
		forgeAt(t, "nested", "https://example.com/git/"),
		forgeAt(t, "github", "https://github.com"),
	}
	for text, want := range map[string]string{
		"HTTPS://me:secret@Example.com:443/Acme/Widgets.git": "root acme/widgets",
		"https://example.com/git/acme":                       "nested acme",
		"https://example.com/gitops/acme":                    "root gitops/acme",
		"http://git.ci.svc.cluster.local:3000/acme":          "root acme",
		"http://git.ci.svc.cluster.local.:3000/acme":         "root acme",
		"http://git.ci:3000/acme":                            "root acme",
		"https://example.com./git/acme":                      "nested acme",
		"https://www.github.com/enterprises/acme":            "github enterprises/acme",
	} {
		s, address, err := d.Read(text)
		require.NoError(t, err)
		forge, _ := d.At(address)
		assert.Equal(t, want, forge.Name+" "+s.String())
	}
	for _, text := range []string{
		"https://example.com.example.org/a", "https://example.com:8443/a", "https://example.com@example.org/a",
		"http://git.ci.:3000/a", "http://git.ci/a", "http://git:3000/a", "https://example.com.svc/a",
	} {
		_, address, err := d.Read(text)
		require.NoError(t, err)
		assert.Empty(t, d.AllAt(address), text)
	}
}

func TestKeysDifferWhereSlugsDoNot(t *testing.T) {
	assert.NotEqual(t, Target{"home", parse(t, "a/b-c")}.Key(), Target{"home", parse(t, "a-b/c")}.Key())
	assert.Equal(
		t,
		"home-acme-widgets-a63617ec94119daf7fa79737",
		Target{"home", parse(t, "acme/widgets")}.Key(),
		"running pods refer to it",
	)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"Acme/Widgets.git", "@instance", "enterprises/a", "https://u:p@example.com/a/%2e%2e", "a/b.git.git", "a/..git",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, _, err := Directory{}.Read(text)
		if err != nil {
			return
		}
		require.Equal(t, s, parse(t, s.String()), "reading is stable")
		for _, name := range []string{s.Owner, s.Repo} {
			require.Equal(t, name, url.PathEscape(name))
			require.NotContains(t, []string{".", ".."}, name)
		}
		require.Empty(t, validation.IsConfigMapKey(Target{"home", s}.Key()))
	})
}
