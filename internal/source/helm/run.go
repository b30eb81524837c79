package helm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"runnergate.io/runnergate/internal/source/subprocess"
)

var (
	renderLimits = subprocess.Limits{CPU: 5 * time.Second, Elapsed: time.Minute, MemoryMiB: 400}
	// A large repository's index takes more than any chart.
	pullLimits = subprocess.Limits{CPU: time.Minute, Elapsed: 2 * time.Minute, MemoryMiB: 1024}
)

const maxOutputBytes = 32 << 20

type command struct {
	args   []string
	env    string // one more variable
	stdin  []byte
	limits subprocess.Limits
}

// run runs helm with no plugins and no cluster.
func (h *Renderer) run(ctx context.Context, c command) ([]byte, error) {
	program, err := exec.LookPath("helm")
	if err != nil {
		return nil, errors.New("helm is not on PATH")
	}
	var stdout, stderr limitedBuffer
	cmd := exec.CommandContext(ctx, program, c.args...)
	// The user's environment has proxies, registry logins and what a version manager needs. No template can read it.
	cmd.Env = append(os.Environ(), c.env, "KUBECONFIG="+os.DevNull, "HELM_PLUGINS="+filepath.Join(h.Scratch, "none"))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(c.stdin), &stdout, &stderr
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	stop := subprocess.Watch(ctx, cmd.Process, c.limits)
	err = cmd.Wait()
	switch killed := stop(); {
	case killed != nil:
		return nil, killed
	case stdout.full:
		return nil, fmt.Errorf("%w of %d MiB of output", subprocess.ErrLimit, maxOutputBytes>>20)
	case recursionOrSize.Match(stderr.text):
		return nil, fmt.Errorf("%w of Helm or Go on recursion and size", subprocess.ErrLimit)
	case err != nil:
		return nil, failure(c.args[0], stderr.text)
	}
	return stdout.text, nil
}

var recursionOrSize = regexp.MustCompile(
	`nested reference name|exceeded maximum template depth|fatal error: |out of memory`)

// quotable are the parts of Helm's errors that hold no value. The rest may quote a secret.
var quotable = regexp.MustCompile(`[\w.-]+/templates/[\w./-]+(?::\d+)?|unknown flag: [\w-]+|` +
	`chart requires kubeVersion|Chart\.yaml file is missing|cannot load \w+\.yaml|chart\.metadata\.\w+|` +
	`not found|no such host|connection refused|[Uu]nauthorized|[Ff]orbidden|certificate|HTTP response to HTTPS`)

func failure(verb string, stderr []byte) error {
	if _, message, found := bytes.Cut(stderr, []byte("Error: ")); found && quotable.Match(message) {
		return fmt.Errorf("helm %s failed (%s); run it for the whole message", verb, quotable.Find(message))
	}
	return fmt.Errorf("helm %s failed; run it for the message", verb)
}

type limitedBuffer struct {
	text []byte
	full bool
}

func (b *limitedBuffer) Write(more []byte) (int, error) {
	if b.full = b.full || len(b.text)+len(more) > maxOutputBytes; b.full {
		return 0, subprocess.ErrLimit
	}
	b.text = append(b.text, more...)
	return len(more), nil
}
