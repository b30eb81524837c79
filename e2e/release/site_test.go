package release_test

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/e2e/sandbox/certmanager"
	"runnergate.io/runnergate/internal/testbed/controlplane"
	"runnergate.io/runnergate/internal/testbed/giteaserver"
)

// steps are the code blocks in one section of a guide.
type steps struct {
	commands []string
	files    map[string]string // the YAML blocks, by the name in their first line
}

var codeBlock = regexp.MustCompile("(?s)```(sh|yaml)\n(.*?)```")

// section changes nothing in a guide but the example addresses.
func section(t *testing.T, page, heading string) steps {
	t.Helper()
	_, text, found := strings.Cut(checkoutFile(t, "docs/"+page), "\n## "+heading+"\n")
	require.True(t, found, "%s has no section %q", page, heading)
	text, _, _ = strings.Cut(text, "\n## ")
	text = strings.NewReplacer("registry.example.com/acme", registry, "https://forge.example.com", gitea.URL).Replace(text)
	s := steps{files: map[string]string{}}
	for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
		if first, _, _ := strings.Cut(block[2], "\n"); block[1] == "yaml" {
			s.files[strings.TrimPrefix(first, "# ")] = block[2]
		} else {
			s.commands = append(s.commands, block[2])
		}
	}
	require.NotEmpty(t, s.commands, heading)
	return s
}

// site is a user's cluster, with the namespace ci, and a directory that has the forge's token and no checkout.
type site struct {
	*sandbox.Sandbox
	t   *testing.T
	dir string
}

// newSite takes the binaries of any images that are not in the registry.
func newSite(t *testing.T, binaries map[string]string) *site {
	t.Helper()
	require.NoError(t, makeDist())
	publish(t)
	cluster, err := controlplane.Start(controlplane.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })

	node := &kubelet{ControlPlane: cluster, binaries: binaries, running: map[types.UID]*sandbox.Replica{}}
	var syncing wait.Group
	var lastError error
	syncing.StartWithContext(t.Context(), func(ctx context.Context) {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := node.sync(ctx); err != nil && ctx.Err() == nil {
				lastError = err
			}
		}, 300*time.Millisecond)
	})
	t.Cleanup(func() {
		if syncing.Wait(); t.Failed() {
			t.Log("the last error in running a pod:", lastError)
		}
		for _, replica := range node.running {
			replica.Kill()
		}
	})

	s := &site{Sandbox: &sandbox.Sandbox{ControlPlane: cluster}, t: t, dir: filepath.Join(t.TempDir(), "site")}
	s.write(map[string]string{"token": gitea.Token + "\n"})
	s.run("kubectl create namespace ci")
	return s
}

func (s *site) withCertManager() *site {
	stop, err := certmanager.Start(s.Kubeconfig)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, stop()) })
	return s
}

func (s *site) write(files map[string]string) {
	for name, content := range files {
		require.NoError(s.t, writeFile(filepath.Join(s.dir, name), content))
	}
}

func (s *site) try(script string) controlplane.Result {
	return s.Shell(s.t.Context(), "cd '"+s.dir+"'\n"+script)
}

func (s *site) run(scripts ...string) string {
	s.t.Helper()
	result := s.try(strings.Join(scripts, "\n"))
	require.NoError(s.t, result.Err, result.Stdout)
	return result.Stdout
}

// makeCertificate writes ca.crt, tls.crt and tls.key.
func (s *site) makeCertificate() {
	s.run(`new='req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 90'
		openssl $new -subj /CN=ca -keyout ca.key -out ca.crt -addext basicConstraints=critical,CA:TRUE
		openssl $new -subj /CN=runnergate -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
			-addext subjectAltName=DNS:runnergate.runnergate-system.svc`)
}

// assertRunnerGetsAToken enforces the namespace ci, and registers with the token of a new pod there.
func assertRunnerGetsAToken(t *testing.T, s *sandbox.Sandbox, forge *giteaserver.Server, name string) {
	t.Helper()
	ctx := t.Context()
	require.NoError(t, s.Kubectl(ctx, "", "label", "namespace", "ci", "--overwrite", "runnergate.io/mode=enforce").Err)
	require.NoError(t, s.AwaitHooks(ctx))
	require.NoError(t, s.Kubectl(ctx, "", "-n", "ci", "run", name, "--image=gitea/act_runner:0.2.13",
		"--annotations=runnergate.io/scope=acme/widgets").Err)
	pod, err := s.AwaitPod(ctx, "ci", "run", name)
	require.NoError(t, err)
	token, err := s.TokenOf(ctx, pod)
	require.NoError(t, err)
	_, err = forge.Register(token, name)
	require.NoError(t, err)
}

func (s *site) assertServing(runner string) {
	s.t.Helper()
	assertRunnerGetsAToken(s.t, s.Sandbox, gitea, runner)
}

func (s *site) assertUninstalled() {
	s.t.Helper()
	assert.NotContains(s.t, s.run("kubectl get -A -o name mutatingwebhookconfigurations,validatingwebhookconfigurations,"+
		"validatingadmissionpolicies,validatingadmissionpolicybindings,clusterroles,clusterrolebindings,namespaces,secrets"),
		"runnergate")
	assert.Empty(s.t, s.run("kubectl get namespaces -o name -l runnergate.io/mode"))
}
