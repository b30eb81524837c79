// Command demo shows each core rule at work through the real kubectl, and fails
// if anything turns out other than it says.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/tools"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	// With SIGPIPE among them, `make demo | head` cleans up too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	if err := os.Chdir(filepath.Join(tools.Root(), "manifests", "examples")); err != nil {
		return err
	}
	screen := newScreen()
	screen.say("Starting a real Kubernetes API server and its controllers, " +
		"cert-manager, Gitea and runnergate on this machine...")
	stack, err := sandbox.Start(ctx, sandbox.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stack.Stop()) }()

	d := &demo{ctx: ctx, stack: stack, screen: screen}
	d.say("The files are in manifests/examples. Namespace ci is labelled enforce, and ci-trial audit.")
	d.admitted("kubectl apply -f namespaces.yaml")
	for i, scene := range scenes {
		if d.err != nil {
			break
		}
		screen.title(fmt.Sprintf("%d/%d  %s", i+1, len(scenes), scene.title), scene.topic)
		scene.play(d)
	}
	if d.err == nil {
		screen.title("That is all", "")
		screen.say("`make sandbox` leaves this stack up to play with, and docs/install.md puts runnergate on a real cluster.")
	}
	return d.err
}
