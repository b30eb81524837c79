package main

import (
	"context"
	"fmt"
	"strings"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/controlplane"
)

// demo runs steps and checks them. After the first failure, each step does nothing.
type demo struct {
	ctx    context.Context
	stack  *sandbox.Sandbox
	screen screen
	err    error
}

// do runs a step that is not shown.
func (d *demo) do(step func() error) {
	if d.err == nil {
		d.err = step()
	}
}

func (d *demo) say(text string) {
	if d.err == nil {
		d.screen.say(text)
	}
}

func (d *demo) passed(text string) {
	if d.err == nil {
		d.screen.passed(text)
	}
}

// admitted shows a command that must succeed and print each of want.
func (d *demo) admitted(command string, want ...string) { d.show(command, 0, want) }

// refused shows a command that a rule must deny, and returns the denial.
func (d *demo) refused(command, rule string) string {
	return d.show(command, 1, []string{"denied the request", rule})
}

// soon is admitted for a command whose output takes a moment to come true.
func (d *demo) soon(command string, want ...string) {
	d.do(func() error {
		return sandbox.Await(d.ctx, command, func() error { return expect(command, d.shell(command), 0, want) })
	})
	d.admitted(command, want...)
}

func (d *demo) show(command string, exitCode int, want []string) string {
	if d.err != nil {
		return ""
	}
	d.screen.command(command)
	result := d.shell(command)
	d.screen.output(result.Stdout)
	d.err = expect(command, result, exitCode, want)
	return result.Stdout
}

// shell keeps the two streams in the order that a terminal shows them.
func (d *demo) shell(command string) controlplane.Result {
	return d.stack.Shell(d.ctx, command+" 2>&1")
}

func expect(command string, result controlplane.Result, exitCode int, want []string) error {
	if result.ExitCode != exitCode {
		return fmt.Errorf("`%s` exited with %d, not %d", command, result.ExitCode, exitCode)
	}
	for _, text := range want {
		if !strings.Contains(result.Stdout, text) {
			return fmt.Errorf("`%s` did not print %q", command, text)
		}
	}
	return nil
}
