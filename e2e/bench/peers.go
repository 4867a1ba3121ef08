package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// work is the part of a request that Salt's own clients can be given.
type work struct {
	Kind, Target, Function string
	TargetType             string `json:"target_type"`
	SLS                    []string
	Args                   []any
	Kwargs, Pillar         object
	Test                   bool
}

func workOf(t harness.T, request []byte) (w work) {
	decoder := json.NewDecoder(bytes.NewReader(request))
	decoder.DisallowUnknownFields() // or a peer would be judged on something that it was never told
	harness.Must(t, decoder.Decode(&w))
	if w.Function == "" {
		w.Function, w.Kwargs = "state.apply", object{}
		if w.Kind == "orchestration" {
			w.Function = "state.orchestrate"
		}
		if w.SLS != nil {
			w.Args = []any{strings.Join(w.SLS, ",")}
		}
		if w.Pillar != nil {
			w.Kwargs["pillar"] = w.Pillar
		}
		if w.Test {
			w.Kwargs["test"] = true
		}
	}
	return w
}

// saltCommand is salt or salt-run. They read arguments as YAML, so each is spelled as JSON.
func saltCommand(t harness.T, l *lab.Lab, w work) *exec.Cmd {
	args := []string{w.Function}
	for _, arg := range w.Args {
		args = append(args, jsonOf(t, arg))
	}
	for name, value := range w.Kwargs {
		args = append(args, name+"="+jsonOf(t, value))
	}
	if w.Target == "" {
		return l.Command("salt-run", args...)
	}
	args = append([]string{w.Target}, args...)
	if w.TargetType != "" && w.TargetType != "glob" {
		args = append([]string{"--" + w.TargetType}, args...)
	}
	return l.Command("salt", args...)
}

// directCommand is saltproof with no service, on pepper's settings. It logs in every time.
func directCommand(t harness.T, saltURL, request string, flags ...string) *exec.Cmd {
	cmd := harness.Command(t, append([]string{"run", "--direct", "-f", "-"}, flags...)...)
	cmd.Stdin = strings.NewReader(request)
	cmd.Env = append(cmd.Env, "PEPPERRC="+os.DevNull, "PEPPERPROFILE=",
		"SALTAPI_URL="+saltURL, "SALTAPI_USER="+lab.Username, "SALTAPI_PASS="+lab.Password, "SALTAPI_EAUTH="+lab.Eauth)
	return cmd
}

// pepperCommand keeps its token between calls, as the service does.
func pepperCommand(t harness.T, l *lab.Lab, w work, flags ...string) *exec.Cmd {
	return pepperLoggingIn(t, l, w, append(flags, "--make-token", "-x", filepath.Join(l.Dir, "pepper-token"))...)
}

// pepperLoggingIn is pepper as it is by default: it logs in every time.
func pepperLoggingIn(t harness.T, l *lab.Lab, w work, flags ...string) *exec.Cmd {
	client, low := "runner", object{"fun": w.Function, "arg": append([]any{}, w.Args...)}
	if w.Target != "" {
		client, low["tgt"] = "local", w.Target
	}
	if low["client"] = client; w.TargetType != "" {
		low["tgt_type"] = w.TargetType
	}
	if len(w.Kwargs) > 0 {
		low["kwarg"] = w.Kwargs
	}
	program, err := child.RepoPath(".venv", "tools", "bin", "pepper")
	harness.Must(t, err)
	cmd := exec.Command(program, append(flags, "--non-interactive", "--client", client, "--json", jsonOf(t, []object{low}))...)
	cmd.Dir = l.Dir
	cmd.Env = append(os.Environ(), "HOME="+l.Dir, "PYTHONWARNINGS=ignore",
		"SALTAPI_URL="+l.URL, "SALTAPI_USER="+lab.Username, "SALTAPI_PASS="+lab.Password, "SALTAPI_EAUTH="+lab.Eauth)
	return cmd
}

// strictPepper is pepper at its most watchful. Its --fail flags do nothing unless it can import
// Salt. --fail-any-none is --fail-any that also fails when nothing has a retcode, which through
// salt-api a healthy runner or orchestration never has.
func strictPepper(t harness.T, l *lab.Lab, w work) *exec.Cmd {
	fail := "--fail-any-none"
	if w.Target == "" {
		fail = "--fail-any"
	}
	pattern, err := child.RepoPath(".venv", lab.DefaultSalt, "lib", "python*", "site-packages")
	harness.Must(t, err)
	packages, _ := filepath.Glob(pattern)
	if len(packages) != 1 {
		t.Fatalf("Salt is not in %s: run make bench", pattern)
	}
	cmd := pepperCommand(t, l, w, fail, "--out", "json", "-m", filepath.Join(l.Dir, lab.Master, "master"))
	cmd.Env = append(cmd.Env, "PYTHONPATH="+packages[0])
	return cmd
}

// peerPatience is far more than the slowest case takes.
const peerPatience = 2 * time.Minute

// outcome is what a tool made of some work.
type outcome struct {
	passed bool
	said   string
}

// runPeer takes the exit code for the verdict, as a CI job would.
func runPeer(t harness.T, cmd *exec.Cmd) outcome {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	harness.Must(t, cmd.Start())
	giveUp := time.AfterFunc(peerPatience, func() { _ = cmd.Process.Signal(syscall.SIGKILL) })
	defer giveUp.Stop()
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) && !cmd.ProcessState.Exited() {
		t.Errorf("%s gave no verdict: %v", cmd, err)
	}
	return outcome{cmd.ProcessState.Success(), fmt.Sprintf("exit %d: %s", cmd.ProcessState.ExitCode(), &output)}
}

func jsonOf(t harness.T, value any) string {
	text, err := json.Marshal(value)
	harness.Must(t, err)
	return string(text)
}
