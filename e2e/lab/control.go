package lab

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/saltproof/saltproof/e2e/child"
)

const patience = 4 * time.Minute

// Start starts those of the named processes (Master, API, minion ids) that are
// not running, and waits until they work. Minions work when they answer a ping,
// so they are awaited only while the master runs; starting the master awaits
// every running minion.
func (l *Lab) Start(names ...string) error {
	for _, name := range names {
		if err := l.launch(name); err != nil {
			return err
		}
		// A minion that finds no master yet loses seconds before it tries again.
		if name == Master || name == SyndicMaster {
			if err := l.awaitPort(name, l.portsOf(name)[0]); err != nil {
				return err
			}
		}
	}
	if slices.Contains(names, API) {
		if err := l.awaitPort(API, l.ports.api); err != nil {
			return err
		}
	}
	// A minion is awaited if all the processes on the way to it work, and one of them has just started.
	reconnects := func(way ...string) bool {
		return !slices.ContainsFunc(way, func(name string) bool { return !l.working(name) }) &&
			slices.ContainsFunc(way, func(name string) bool { return slices.Contains(names, name) })
	}
	awaited := slices.DeleteFunc(slices.Clone(l.Minions), func(id string) bool { return !reconnects(Master, id) })
	if reconnects(Master, Syndic, SyndicMaster, FarMinion) {
		awaited = append(awaited, FarMinion)
	}
	if len(awaited) > 0 {
		if err := l.awaitMinions(awaited); err != nil {
			return err
		}
	}
	if reconnects(Master, Twin) {
		return l.awaitTwin()
	}
	return nil
}

// portsOf lists the ports that a process listens on, first the one that takes requests.
func (l *Lab) portsOf(name string) []int {
	return map[string][]int{
		Master:       {l.ports.ret, l.ports.publish},
		API:          {l.ports.api},
		SyndicMaster: {l.ports.syndicRet, l.ports.syndicPublish},
	}[name]
}

// Stop kills the named processes with their workers and jobs, as a crash would.
// An orchestration goes on: Salt detaches it from the process that started it.
func (l *Lab) Stop(names ...string) error {
	return l.each(names, func(name string, p *child.Process) error {
		p.Stop()
		delete(l.frozen, name)
		return awaitClosed(l.portsOf(name))
	})
}

// awaitClosed waits for killed workers, which hold their ports a little longer
// than their parent lives, and would be mistaken for their successors.
func awaitClosed(ports []int) error {
	for _, port := range ports {
		for deadline := time.Now().Add(patience); dial(port) == nil; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				return fmt.Errorf("port %d is still open %s after the kill", port, patience)
			}
		}
	}
	return nil
}

func dial(port int) error {
	conn, err := net.Dial("tcp", child.Address(port))
	if err != nil {
		return err
	}
	return conn.Close()
}

// Restart is Stop, then Start.
func (l *Lab) Restart(names ...string) error {
	if err := l.Stop(names...); err != nil {
		return err
	}
	return l.Start(names...)
}

// Freeze suspends the named processes with their workers and jobs. Their
// connections stay open and nothing answers.
func (l *Lab) Freeze(names ...string) error {
	return l.each(names, func(name string, p *child.Process) error {
		l.frozen[name] = true
		return p.Signal(syscall.SIGSTOP)
	})
}

// Thaw lets frozen processes go on.
func (l *Lab) Thaw(names ...string) error {
	return l.each(names, func(name string, p *child.Process) error {
		delete(l.frozen, name)
		return p.Signal(syscall.SIGCONT)
	})
}

// Reset readies a used lab for another test: it restarts whatever is stopped or
// frozen, and any minion that still has a job.
func (l *Lab) Reset() error {
	unfit := slices.DeleteFunc(l.names(), func(name string) bool { return l.working(name) && !l.busy(name) })
	return l.Restart(unfit...)
}

// busy reports whether a minion still has a job after a moment's grace: the
// file that stands for a job is removed only around the time of its return.
func (l *Lab) busy(name string) bool {
	for range 20 {
		if jobs, _ := os.ReadDir(filepath.Join(l.Dir, name, "var/cache/salt/minion/proc")); len(jobs) == 0 {
			return false
		}
		time.Sleep(50 * time.Millisecond)
	}
	return true
}

func (l *Lab) each(names []string, act func(string, *child.Process) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range names {
		if err := l.known(name); err != nil {
			return err
		}
		if p := l.processes[name]; p != nil {
			if err := act(name, p); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

func (l *Lab) known(name string) error {
	if !slices.Contains(l.names(), name) {
		return fmt.Errorf("the lab has no process %q, only %s", name, strings.Join(l.names(), ", "))
	}
	return nil
}

func (l *Lab) working(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.processes[name]
	return p != nil && p.Running() && !l.frozen[name]
}

func (l *Lab) launch(name string) error {
	if err := l.known(name); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.processes[name]; p != nil && p.Running() {
		return nil
	}
	cmd := l.daemon(name)
	log, err := os.OpenFile(l.logPath(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	// A killed process leaves its pid file, and Salt refuses to start while that pid exists.
	cmd.Args = append(cmd.Args, "--pid-file", filepath.Join(l.Dir, fmt.Sprintf("%s-%d.pid", name, time.Now().UnixNano())))
	p, err := child.Start(cmd, syscall.SIGKILL)
	if err == nil {
		l.processes[name] = p
	}
	return err
}

func (l *Lab) daemon(name string) *exec.Cmd {
	switch name {
	case Master, SyndicMaster:
		return l.command("salt-master", name)
	case API:
		return l.command("salt-api", Master)
	case Syndic:
		return l.command("salt-syndic", SyndicMaster)
	default:
		// Without the keep-alive wrapper a minion is one Python process less.
		return l.command("salt-minion", name, "--disable-keepalive")
	}
}

func (l *Lab) awaitPort(name string, port int) error {
	return l.await([]string{name}, func() error { return dial(port) })
}

// awaitMinions pings with the salt command, which works whatever a test has
// forbidden salt-api. The command is costly, so it waits for the keys first.
func (l *Lab) awaitMinions(ids []string) error {
	return l.await(append([]string{Master}, ids...), func() error {
		for _, id := range ids {
			if _, err := os.Stat(filepath.Join(l.Dir, id, "pki", "minion_master.pub")); err != nil {
				return fmt.Errorf("%s has not reached the master", id)
			}
		}
		return l.ping(ids)
	})
}

func (l *Lab) ping(ids []string) error {
	// Its exit code says less than its output.
	output, _ := l.Command("salt", "--out=json", "--static", "--timeout=2", "-L", strings.Join(ids, ","), "test.ping").Output()
	var answers map[string]any
	if json.Unmarshal(output, &answers) != nil || slices.ContainsFunc(ids, func(id string) bool { return answers[id] != true }) {
		return fmt.Errorf("a ping gave %q", output)
	}
	return nil
}

func (l *Lab) await(names []string, ready func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		err := ready()
		if err == nil {
			return nil
		}
		for _, name := range names {
			if !l.working(name) {
				return fmt.Errorf("%s ended while starting: see %s", name, l.logPath(name))
			}
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s not ready after %s: %w", strings.Join(names, ", "), patience, err)
		}
	}
}
