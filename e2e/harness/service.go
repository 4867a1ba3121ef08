package harness

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/lab"
)

// Token is the bearer token of the caller that may do everything.
const Token = "lab-token-0123456789abcdef0123456789abcdef"

// secretKey is the same for every service, as replicas need it to be.
const secretKey = "6c61622d6b65792d6c61622d6b65792d6c61622d6b65792d6c61622d6b65792d"

// Options describe a service. One of Lab and SaltURL is required.
type Options struct {
	Lab      *lab.Lab
	SaltURL  string            // Used in place of the lab's URL: a Proxy, or the simulator.
	Database string            // Default: a new SQLite file.
	Env      map[string]string // Further or different settings. An empty value unsets one.
	Config   string            // Text of a YAML file for --config.
	PipeLog  bool              // The service logs through a pipe, which a limit on the size of its files does not stop.
}

// Service is a `saltproof serve` process. Its embedded Client sends Token.
type Service struct {
	Client
	Dir string            // Its working folder, with the default database and the log.
	Env map[string]string // Its settings. A change takes effect at the next Start.

	args    []string
	pipeLog bool
	process *child.Process
}

// Serve starts the service on a free port and waits until /healthz answers.
// When the test ends it is killed, and a data race or a panic in its log fails
// the test.
func Serve(t T, opts Options) *Service {
	t.Helper()
	port, err := child.FreePort()
	Must(t, err)
	dir, err := os.MkdirTemp("", "saltproof-serve-")
	Must(t, err)
	remove, err := child.AtExit(`rm -rf "$1"`, dir)
	Must(t, err)
	t.Cleanup(remove.Run)

	s := &Service{Client: Client{t: t, URL: "http://" + child.Address(port), Token: Token}, Dir: dir, args: []string{"serve"}, pipeLog: opts.PipeLog}
	s.Env = map[string]string{
		"SALTPROOF_LISTEN":        child.Address(port),
		"SALTPROOF_URL":           s.URL,
		"SALTPROOF_TOKEN":         Token,
		"SALTPROOF_DATABASE":      cmp.Or(opts.Database, filepath.Join(dir, "saltproof.db")),
		"SALTPROOF_SALT_URL":      opts.SaltURL,
		"SALTPROOF_SALT_USERNAME": lab.Username,
		"SALTPROOF_SALT_PASSWORD": lab.Password,
		"SALTPROOF_SALT_EAUTH":    lab.Eauth,
	}
	if strings.HasPrefix(opts.Database, "postgres") {
		s.Env["SALTPROOF_SECRET_KEY"] = secretKey
	}
	if opts.SaltURL == "" {
		if opts.Lab == nil {
			t.Fatalf("harness.Serve needs Options.Lab or Options.SaltURL")
			return nil
		}
		s.Env["SALTPROOF_SALT_URL"], s.Env["SALTPROOF_SALT_CA_FILE"] = opts.Lab.URL, opts.Lab.CAFile
	}
	maps.Copy(s.Env, opts.Env)
	if opts.Config != "" {
		path := filepath.Join(dir, "saltproof.yaml")
		Must(t, os.WriteFile(path, []byte(opts.Config), 0o600))
		s.args = append(s.args, "--config", path)
	}
	t.Cleanup(s.finish)
	s.Start()
	return s
}

// Start starts a killed or terminated service again, on the same port and database.
func (s *Service) Start() {
	s.t.Helper()
	if s.process != nil && s.process.Running() {
		s.t.Fatalf("saltproof is still running: call Kill or Term before Start")
	}
	log, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	Must(s.t, err)
	cmd := Command(s.t, s.args...)
	var out io.Writer = log
	if s.pipeLog {
		out = io.MultiWriter(log) // os/exec makes a pipe for a writer that is no file
	}
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, out, out
	for name, value := range s.Env {
		if value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	s.process, err = child.Start(cmd, syscall.SIGKILL)
	Must(s.t, err)
	go func(exited <-chan struct{}) {
		<-exited
		_ = log.Close()
	}(s.process.Exited())
	Eventually(s.t, "saltproof answers /healthz", func() bool {
		if !s.process.Running() {
			s.t.Fatalf("saltproof ended while starting: %v", s.process.Wait())
		}
		health, err := s.Try(http.MethodGet, "/healthz", nil)
		return err == nil && health.Status == http.StatusOK
	})
}

// Kill ends the service with SIGKILL.
func (s *Service) Kill() { s.process.Stop() }

// Term sends SIGTERM, waits for the service to end and returns its exit code.
func (s *Service) Term() int {
	s.t.Helper()
	Must(s.t, s.process.Signal(syscall.SIGTERM))
	Eventually(s.t, "saltproof ends after SIGTERM", func() bool { return !s.process.Running() })
	if exit, ok := errors.AsType[*exec.ExitError](s.process.Wait()); ok {
		return exit.ExitCode()
	}
	return 0
}

// Freeze suspends the service with SIGSTOP. On a busy machine its threads go on for a while after
// the signal, so it waits until none of them runs.
func (s *Service) Freeze() {
	s.t.Helper()
	Must(s.t, s.process.Signal(syscall.SIGSTOP))
	Eventually(s.t, "the service is frozen", func() bool {
		states, err := exec.Command("ps", "-L", "-o", "state=", "-p", strconv.Itoa(s.process.PID())).Output()
		Must(s.t, err)
		return strings.Trim(string(states), "T \n") == ""
	})
}

// Thaw lets a frozen service go on.
func (s *Service) Thaw() {
	s.t.Helper()
	Must(s.t, s.process.Signal(syscall.SIGCONT))
}

// PID is the id of the service's current process.
func (s *Service) PID() int { return s.process.PID() }

// Log returns all that the service has printed, across restarts.
func (s *Service) Log() string {
	log, _ := os.ReadFile(s.logPath())
	return string(log)
}

func (s *Service) logPath() string { return filepath.Join(s.Dir, "saltproof.log") }

func (s *Service) finish() {
	if s.process != nil {
		s.Kill()
	}
	log := s.Log()
	for _, sign := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: ", "http: panic serving"} {
		if at := strings.Index("\n"+log, sign); at >= 0 {
			s.t.Errorf("saltproof's log has %q:\n%.8000s", strings.TrimSpace(sign), log[max(0, at-1):])
		}
	}
	if s.t.Failed() {
		s.t.Logf("--- end of saltproof's log\n%s", log[max(0, len(log)-6000):])
	}
}
