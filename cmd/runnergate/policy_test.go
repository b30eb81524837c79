package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"runnergate.io/runnergate/internal/config"
)

func TestThePreflightCAFollowsItsFile(t *testing.T) {
	dir := t.TempDir()
	caOf := forgeCAs([]config.Forge{{Name: "public"}, {Name: "home", CAFile: writeFile(t, dir, "ca.crt", "")}})
	for _, host := range []string{"first.example.com", "second.example.com"} {
		pem, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
		require.NoError(t, err)
		writeFile(t, dir, "ca.crt", "\uFEFF"+string(pem)+string(key)+strings.Repeat("#", maxCABytes))
		assert.Equal(t, string(pem), caOf("home"), "only the certificates count")
		assert.Empty(t, caOf("public"))

		writeFile(t, dir, "ca.crt", strings.Repeat(string(pem), maxCABytes/len(pem)+1))
		assert.Empty(t, caOf("home"))
	}
}
