// Package lab runs a real Salt master, salt-api and minions on loopback, from
// one temporary folder. Nothing it starts outlives the calling program.
//
// The minions are web1..webN. A further one, ghost, has an accepted key and
// never runs. They serve the states in e2e/states and the pillar in e2e/pillar.
package lab

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/saltproof/saltproof/e2e/child"
)

// The salt-api login. Username may do everything; NarrowUsername, with the same
// password, may only call test.* on minions.
const (
	Username       = "ci"
	NarrowUsername = "narrow"
	Password       = "lab-secret"
	Eauth          = "sharedsecret"
)

// DefaultSalt is the Salt that `make test` and `make demo` install.
const DefaultSalt = "3008.5"

// Names of the two processes that are not minions.
const (
	Master = "master"
	API    = "api"
)

// The two servers that salt-api can run.
const (
	CherryPy = "cherrypy"
	Tornado  = "tornado"
)

// Options describe a lab. The zero value is the one that e2e/cases.jsonl assumes.
type Options struct {
	Salt    string         // The name of a lock in requirements, which make installs in .venv. Default DefaultSalt.
	API     string         // CherryPy (default) or Tornado.
	TLS     bool           // Serve HTTPS, with a certificate that Lab.CAFile vouches for.
	Minions int            // Default 2.
	Named   []string       // The ids of further minions.
	NoGhost bool           // Leave out ghost, whom Salt also guesses for every grain and pillar target.
	States  []string       // More state folders, searched before e2e/states.
	Master  map[string]any // Top-level master settings that replace the lab's.
	Minion  map[string]any // The same for every minion of that master.
	Syndic  string         // The Salt of a syndic below the master: 3006 or 3007, as one of 3008.5 never connects. Default none.
	Twin    bool           // Run Twin beside web1.
}

// Lab is a running Salt installation.
type Lab struct {
	URL     string   // Where salt-api listens.
	CAFile  string   // The PEM file to trust, with Options.TLS.
	Dir     string   // Holds NAME.log and the folder NAME for each process.
	Minions []string // The master's own minions that run, so without ghost.

	bin       string
	syndicBin string // Empty without a syndic.
	twin      bool
	ports     struct{ api, publish, ret, syndicPublish, syndicRet int }
	cleanup   *child.Cleanup

	mu        sync.Mutex
	processes map[string]*child.Process
	frozen    map[string]bool
}

// Runners detach from their process group, so they are found by the lab's own
// configuration folder on their command line. Salt's Python has psutil, whereas
// ps may not be installed.
const cleanupScript = `
"$2/python" - "$1" <<'END'
import contextlib, psutil, sys
for attempt in range(3):
    for process in psutil.process_iter(["cmdline"]):
        line = " ".join(process.info["cmdline"] or [])
        if "/salt-" in line and f" -c {sys.argv[1]}/" in line:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
END
rm -rf "$1" || { sleep 2; rm -rf "$1"; }`

// New starts a lab for one test and removes it when the test ends.
func New(t testing.TB, opts Options) *Lab {
	t.Helper()
	l, err := Up(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(l.Logs())
		}
		l.Down()
	})
	return l
}

// Up starts a lab and waits until salt-api and every minion answer.
func Up(opts Options) (*Lab, error) {
	opts.Salt, opts.API, opts.Minions = cmp.Or(opts.Salt, DefaultSalt), cmp.Or(opts.API, CherryPy), cmp.Or(opts.Minions, 2)
	if opts.API != CherryPy && opts.API != Tornado {
		return nil, fmt.Errorf("salt-api has no server %q: choose %s or %s", opts.API, CherryPy, Tornado)
	}
	if opts.Minions < 1 {
		return nil, fmt.Errorf("a lab needs at least one minion, not %d", opts.Minions)
	}
	bin, err := installed(opts.Salt)
	if err != nil {
		return nil, err
	}
	l := &Lab{bin: bin, twin: opts.Twin, processes: map[string]*child.Process{}, frozen: map[string]bool{}}
	if opts.Syndic != "" {
		if l.syndicBin, err = installed(opts.Syndic); err != nil {
			return nil, err
		}
	}
	for n := range opts.Minions {
		l.Minions = append(l.Minions, "web"+strconv.Itoa(n+1))
	}
	l.Minions = append(l.Minions, opts.Named...)
	// Not t.TempDir: its long names overflow the limit on Salt's socket paths.
	if l.Dir, err = os.MkdirTemp("", "saltlab-"); err != nil {
		return nil, err
	}
	if l.cleanup, err = child.AtExit(cleanupScript, l.Dir, bin); err != nil {
		return nil, err
	}
	if err := l.boot(opts); err != nil {
		defer l.Down()
		return nil, fmt.Errorf("start the Salt lab: %w\n%s", err, l.Logs())
	}
	return l, nil
}

// installed returns the folder that holds the programs of a Salt release.
func installed(release string) (string, error) {
	bin, err := child.RepoPath(".venv", release, "bin")
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(bin, "salt-master")); err != nil {
		return "", fmt.Errorf("no Salt %s in %s: run `make .venv/%[1]s/.installed`", release, bin)
	}
	return bin, nil
}

func (l *Lab) boot(opts Options) error {
	if err := l.configure(opts); err != nil {
		return err
	}
	// The twin starts last, because it needs the key that web1 makes.
	if err := l.Start(slices.DeleteFunc(l.names(), func(name string) bool { return name == Twin })...); err != nil {
		return err
	}
	if opts.Twin {
		if err := l.cloneKey(); err != nil {
			return err
		}
		if err := l.Start(Twin); err != nil {
			return err
		}
	}
	if opts.NoGhost {
		return nil
	}
	if opts.Syndic != "" {
		if err := l.acceptGhost(SyndicMaster, FarGhost, FarMinion); err != nil {
			return err
		}
	}
	return l.acceptGhost(Master, "ghost", "web1")
}

// acceptGhost gives a master an accepted key under an id that no minion has.
func (l *Lab) acceptGhost(master, ghost, copyOf string) error {
	accepted := filepath.Join(l.Dir, master, "pki", "minions")
	key, err := os.ReadFile(filepath.Join(accepted, copyOf))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(accepted, ghost), key, 0o644)
}

// Down kills every process of the lab and removes its folder.
func (l *Lab) Down() {
	_ = l.Stop(l.names()...) // cleanupScript ends whatever is left.
	l.cleanup.Run()
}

// names lists the processes in the order in which they must start.
func (l *Lab) names() []string {
	names := append([]string{Master, API}, l.Minions...)
	if l.twin {
		names = append(names, Twin)
	}
	if l.syndicBin != "" {
		names = append(names, SyndicMaster, Syndic, FarMinion)
	}
	return names
}

// Command prepares one of Salt's programs, such as salt or salt-run, to work on
// the lab's master.
func (l *Lab) Command(program string, args ...string) *exec.Cmd {
	return l.command(program, Master, args...)
}

// Call prepares salt-call on a minion.
func (l *Lab) Call(minion string, args ...string) *exec.Cmd {
	return l.command("salt-call", minion, args...)
}

func (l *Lab) command(program, config string, args ...string) *exec.Cmd {
	bin := l.bin
	if config == SyndicMaster || config == FarMinion {
		bin = l.syndicBin
	}
	cmd := exec.Command(filepath.Join(bin, program), append([]string{"-c", filepath.Join(l.Dir, config)}, args...)...)
	cmd.Dir = l.Dir
	// HOME keeps ~/.saltrc and ~/.salt out of the lab, and the lab out of them.
	cmd.Env = append(os.Environ(), "HOME="+l.Dir, "PYTHONWARNINGS=ignore")
	if program == "salt-syndic" {
		cmd.Env = append(cmd.Env, "SUDO_USER=syndic") // so that its copy of a job names another user than the master's
	}
	return cmd
}

// WriteState adds a state to this lab alone. Its name is dotted, as in "orch.deploy".
// It refuses a name from e2e/states, which it would hide from the next test in this lab.
func (l *Lab) WriteState(name, text string) error {
	e2e, err := child.RepoPath("e2e")
	if err != nil {
		return err
	}
	path := filepath.Join("states", strings.ReplaceAll(name, ".", "/")+".sls")
	if _, err := os.Stat(filepath.Join(e2e, path)); err == nil {
		return fmt.Errorf("e2e/%s exists: choose another name than %q", path, name)
	}
	return writeFile(filepath.Join(l.Dir, path), []byte(text))
}

// Scratch is the one folder in which a minion's states may write. States know
// it as grains.scratch.
func (l *Lab) Scratch(minion string) string { return filepath.Join(l.Dir, minion, "scratch") }

// Executions says how often a minion has begun counted.sls with the pillar
// value tag. It panics if the count cannot be read, since zero would be a lie.
func (l *Lab) Executions(minion, tag string) int {
	if _, err := os.Stat(l.Scratch(minion)); err != nil {
		panic(fmt.Sprintf("lab has no minion %q: %v", minion, err))
	}
	lines, err := os.ReadFile(filepath.Join(l.Scratch(minion), "executions"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		panic(err)
	}
	count := 0
	for line := range bytes.Lines(lines) {
		if string(line) == tag+"\n" {
			count++
		}
	}
	return count
}

// Logs returns the end of every process's log.
func (l *Lab) Logs() string {
	const tail = 2000
	var all strings.Builder
	for _, name := range l.names() {
		if log, _ := os.ReadFile(l.logPath(name)); len(log) > 0 {
			fmt.Fprintf(&all, "--- end of %s.log\n%s\n", name, log[max(0, len(log)-tail):])
		}
	}
	return all.String()
}

func (l *Lab) logPath(name string) string { return filepath.Join(l.Dir, name+".log") }
