// Package process runs the long-lived programs of a test stack.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const patience = 30 * time.Second

// Process is a running program whose output goes to a file.
type Process struct {
	LogFile string

	cmd    *exec.Cmd
	exited chan struct{}
	result error
}

// Start runs a program and appends its output to logFile.
func Start(logFile, program string, args ...string) (*Process, error) {
	log, err := os.OpenFile(logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	// In a process group of its own it does not get Ctrl-C, so its owner can stop things in order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, LogFile: logFile, exited: make(chan struct{})}
	go func() {
		p.result = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// Pid returns the process ID.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Exited is closed once the program has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Log returns what the program has printed so far.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.LogFile)
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	return string(text)
}

// Stop ends the program as a kubelet would, with SIGTERM and then SIGKILL, and
// returns how it exited.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended already
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.Kill()
	}
	return p.result
}

// Kill ends the program with no chance to tidy up.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}
