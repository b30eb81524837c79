//go:build node

package node_test

import (
	"context"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
	"runnergate.io/runnergate/internal/testbed/tools"
)

// publish runs make publish against a new Gitea, and returns its REGISTRY.
func publish(t *testing.T) string {
	registry, err := giteaserver.Start(giteaserver.Options{}) // on loopback, where containerd needs no TLS
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, registry.Close()) })
	require.NoError(t, registry.CreateOrg("acme"))
	host := strings.TrimPrefix(registry.URL, "http://")

	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
	})
	require.NoError(t, err)
	require.NoError(t, crane.Push(base, host+"/acme/base:empty",
		crane.WithAuth(&authn.Basic{Username: giteaserver.Admin, Password: registry.Token})))

	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(t.TempDir(), "logins.json"))
	require.NoError(t, cluster.Run(t.Context(), registry.Token, "sh", "-ec", `
		echo '{"auths": {"example.com": {}}}' >"$HELM_REGISTRY_CONFIG" # keeps the login out of any credential store
		helm registry login "$1" --plain-http --username "$2" --password-stdin
		GOFLAGS= make -C "$3" publish REGISTRY="$1/acme" BASE_IMAGE="$1/acme/base:empty" PLATFORMS="linux/$4" \
			PLAIN_HTTP=1 VERSION=9.9.9`, "sh", host, giteaserver.Admin, tools.Root(), runtime.GOARCH).Err)
	return host + "/acme"
}

// This test replaces the one install, so it does not run in parallel.
func TestTheKubeletPullsAndRunsWhatMakePublishPushed(t *testing.T) {
	registry := publish(t)
	values, err := render("values.yaml", map[string]string{"Gitea": gitea.URL, "Flaky": flaky.URL, "GitHub": github.URL})
	require.NoError(t, err)
	values = regexp.MustCompile(`(?m)^image: .*\n`).ReplaceAllString(values, "")
	t.Cleanup(func() {
		assert.NoError(t, helm(context.Background(), "upgrade"))
		assert.NoError(t, (&sandbox.Sandbox{ControlPlane: cluster}).AwaitHooks(context.Background()))
	})
	require.NoError(t, cluster.Run(t.Context(), values, "sh", "-ec", `helm upgrade runnergate `+
		`"oci://$1/charts/runnergate" -n runnergate-system --values=- --plain-http --wait --timeout=3m`, "sh", registry).Err)

	pod := awaitReplicas(t, 2)[0]
	assert.Equal(t, registry+"/runnergate:9.9.9",
		server(t).must("get", "pod", pod, "-o=jsonpath={.spec.containers[0].image}"))
	assert.Contains(t, server(t).must("exec", pod, "--", "/runnergate", "version"), "runnergate 9.9.9 ")
	assert.NoError(t, (&sandbox.Sandbox{ControlPlane: cluster}).AwaitHooks(t.Context()))
}
