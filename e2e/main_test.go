// Package e2e_test tests the built binary from outside, through the real kubectl.
package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/scope"
)

// stack is a sandbox with helpers that fail the test.
type stack struct{ *sandbox.Sandbox }

var (
	binaryDir string
	binary    = sync.OnceValues(binaryUnderTest)

	stopShared  = func() error { return nil }
	sharedStack = sync.OnceValues(startShared)
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard()) // or a cluster that starts late prints a stack trace
	var err error
	if binaryDir, err = os.MkdirTemp("", "runnergate-"); err == nil {
		m.Run()
		err = errors.Join(stopShared(), os.RemoveAll(binaryDir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// binaryUnderTest builds the checkout, unless $RUNNERGATE_BINARY names another binary, such as an earlier release.
func binaryUnderTest() (string, error) {
	if path := os.Getenv("RUNNERGATE_BINARY"); path != "" {
		return exec.LookPath(path)
	}
	return sandbox.Build(context.Background(), binaryDir)
}

// shared returns the stack for tests that keep to their own namespaces and
// repositories. It has two replicas, both fakes and the CRDs of KEDA and ARC.
// Namespaces ci-* are granted all of Gitea, and guest-* only guests/*.
func shared(t *testing.T) stack {
	t.Helper()
	s, err := sharedStack()
	require.NoError(t, err)
	return s
}

func startShared() (stack, error) {
	path, err := binary()
	if err != nil {
		return stack{}, err
	}
	s, err := sandbox.Start(context.Background(), sandbox.Options{
		Binary: path, Replicas: 2, RunnerCRDs: true,
		Configure: func(s *sandbox.Sandbox) error {
			gitea := &s.Config.Forges[0]
			gitea.Grants = append(gitea.Grants, grant("guest-*", "guests/*"))
			if err := errors.Join(s.AddGitHub(), s.AddForgejo(), s.AddKubelet()); err != nil {
				return err
			}
			return addFixtureScopes(s)
		},
	})
	if err == nil {
		stopShared = s.Stop
	}
	return stack{s}, err
}

// addFixtureScopes creates what the files in testdata expect of the forges.
func addFixtureScopes(s *sandbox.Sandbox) error {
	s.GitHub.Deprecate("2.111.0", scope.Deprecation{Runtime: time.Now().Add(-time.Hour)})
	return errors.Join(
		s.Gitea.CreateRepo("acme/fixture-archived"), s.Gitea.ArchiveRepo("acme/fixture-archived"),
		s.Gitea.CreateRepo("acme/fixture-old-name"), s.Gitea.RenameRepo("acme/fixture-old-name", "acme/fixture-new-name"),
		s.Gitea.CreateOrg("guests"), s.Gitea.CreateRepo("guests/fixture"),
		s.GitHub.CreateRepo("acme/gadgets"),
	)
}

// start returns a stack of the test's own, to configure or to break.
func start(t *testing.T, options sandbox.Options) stack {
	t.Helper()
	if options.Binary == "" {
		var err error
		options.Binary, err = binary()
		require.NoError(t, err)
	}
	s, err := sandbox.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Stop()) })
	return stack{s}
}

func grant(namespaces string, scopes ...string) config.Grant {
	return config.Grant{Namespaces: []string{namespaces}, Scopes: scopes}
}
