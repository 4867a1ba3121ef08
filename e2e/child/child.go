// Package child runs the servers that tests need, so that none outlives the
// program that started it, even when that program is killed with SIGKILL.
package child

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// Process is a running program together with its process group.
type Process struct {
	pid     int
	exited  chan struct{}
	err     error
	cleanup *Cleanup
}

// Start runs cmd in a process group of its own. The group gets the signal last
// when Stop is called, when cmd exits or when this program ends.
func Start(cmd *exec.Cmd, last syscall.Signal) (*Process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	p := &Process{pid: cmd.Process.Pid, exited: make(chan struct{})}

	// A frozen process acts on nothing but SIGKILL until it is continued.
	cleanup, err := AtExit(`kill -"$1" -"$2"; kill -CONT -"$2"`, strconv.Itoa(int(last)), strconv.Itoa(p.pid))
	if err != nil {
		return nil, errors.Join(err, p.signalGroup(syscall.SIGKILL), cmd.Wait())
	}
	p.cleanup = cleanup
	go func() {
		p.err = cmd.Wait()
		cleanup.Run()
		close(p.exited)
	}()
	return p, nil
}

// PID is the id of the process and of its group.
func (p *Process) PID() int { return p.pid }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Running reports whether the process has not ended yet.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Wait waits for the process to end and returns what exec.Cmd.Wait returned.
func (p *Process) Wait() error {
	<-p.exited
	return p.err
}

// Signal sends sig to the whole group.
func (p *Process) Signal(sig syscall.Signal) error {
	if !p.Running() {
		return fmt.Errorf("signal %q: process %d has already ended", sig, p.pid)
	}
	return p.signalGroup(sig)
}

// Stop sends the group its last signal and waits for the process to end.
// Stopping an ended process does nothing.
func (p *Process) Stop() {
	p.cleanup.Run()
	<-p.exited
}

func (p *Process) signalGroup(sig syscall.Signal) error {
	if err := syscall.Kill(-p.pid, sig); err != nil {
		return fmt.Errorf("signal %q to process group %d: %w", sig, p.pid, err)
	}
	return nil
}

// Cleanup is a shell script that is sure to run once.
type Cleanup struct{ run func() }

// AtExit arranges for a shell script to run when Run is called or, failing
// that, when this program ends. A shell waits on a pipe that only this program
// holds open, so the kernel wakes it however the program dies.
func AtExit(script string, args ...string) (*Cleanup, error) {
	shell := exec.Command("/bin/sh", append([]string{"-c", "read -r _; " + script, "cleanup"}, args...)...)
	// Its own group keeps the shell out of reach of Ctrl-C.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the clean-up shell: %w", err)
	}
	return &Cleanup{run: sync.OnceFunc(func() {
		_ = pipe.Close()
		_ = shell.Wait() // It fails when there is nothing left to clean up.
	})}, nil
}

// Run runs the script now, unless it has run, and waits for it.
func (c *Cleanup) Run() { c.run() }
