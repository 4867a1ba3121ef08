//go:build salt

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// directJob is saltproof run --direct. Its working folder, home and temporary folder are one, and empty at first.
type directJob struct {
	t       *testing.T
	dir     string
	reports string // a folder apart, with the report files and the two output streams
	process *child.Process
	code    func() int
}

func saltSettings(saltURL string) []string {
	return []string{
		"SALTPROOF_SALT_URL=" + saltURL, "SALTPROOF_SALT_USERNAME=" + lab.Username,
		"SALTPROOF_SALT_PASSWORD=" + lab.Password, "SALTPROOF_SALT_EAUTH=" + lab.Eauth,
	}
}

func startDirect(t *testing.T, env []string, request string, flags ...string) *directJob {
	j := &directJob{t: t, dir: t.TempDir(), reports: t.TempDir()}
	in := func(name string) string { return filepath.Join(j.reports, name) }
	cmd := harness.Command(t, append([]string{
		"run", "--direct", "-f", "-", "--junit", in("junit.xml"), "--markdown", in("report.md"), "--html", in("report.html"), "--json", in("results"),
	}, flags...)...)
	out, err := os.Create(in("report.txt"))
	harness.Must(t, err)
	defer out.Close()
	log, err := os.Create(in("log"))
	harness.Must(t, err)
	defer log.Close()
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = j.dir, strings.NewReader(request), out, log
	cmd.Env = append([]string{"HOME=" + j.dir, "TMPDIR=" + j.dir, "SQLITE_TMPDIR=" + j.dir, "GORACE=atexit_sleep_ms=0"}, env...)
	j.process, err = child.Start(cmd, syscall.SIGKILL)
	harness.Must(t, err)
	t.Cleanup(j.process.Stop)
	j.code = func() int {
		harness.Eventually(t, "the client ends", func() bool { return !j.process.Running() })
		if left, err := os.ReadDir(j.dir); err != nil || len(left) > 0 {
			t.Errorf("the client left %v on disk (%v)", left, err)
		}
		return cmd.ProcessState.ExitCode()
	}
	return j
}

func (j *directJob) read(name string) string {
	text, err := os.ReadFile(filepath.Join(j.reports, name))
	harness.Must(j.t, err)
	return string(text)
}

func (j *directJob) output() string { return j.read("log") + j.read("report.txt") }

// want checks the exit code, the colour of the JUnit file and the output, which must offer nothing that needs a service.
func (j *directJob) want(code int, texts ...string) {
	j.t.Helper()
	if got := j.code(); got != code {
		j.t.Errorf("exit code %d, want %d\n%s", got, code, j.output())
	}
	if err := checkJUnitAgrees(j.read("junit.xml"), code == 0); err != nil {
		j.t.Errorf("junit.xml: %v", err)
	}
	for _, text := range texts {
		if !strings.Contains(j.output(), text) {
			j.t.Errorf("the output lacks %q\n%s", text, j.output())
		}
	}
	for _, offer := range []string{"--retry-of", "saltproof wait", "saltproof list", "saltproof cancel", "/runs/"} {
		if strings.Contains(j.output()+j.read("report.md")+j.read("junit.xml"), offer) {
			j.t.Errorf("a report offers %q\n%s", offer, j.output())
		}
	}
}

// until waits for something that must happen while the client is running.
func (j *directJob) until(what string, done func() bool) {
	j.t.Helper()
	harness.Eventually(j.t, what, func() bool { return done() || !j.process.Running() })
	if !done() {
		j.t.Fatalf("the client ended before %s\n%s", what, j.output())
	}
}

// holdDirect makes gated.sls wait on web1 until release is called.
func holdDirect(t *testing.T, l *lab.Lab, tag string) (release func()) {
	path := filepath.Join(l.Scratch("web1"), tag+".hold")
	harness.Must(t, os.WriteFile(path, nil, 0o600))
	release = func() { _ = os.Remove(path) }
	t.Cleanup(release)
	return release
}

func TestDirectCases(t *testing.T) {
	t.Parallel()
	for _, c := range everyKnownCase(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			j := startDirect(t, saltSettings(harness.Borrow(t).URL), string(c.Request))
			j.code()
			outputs := map[string]string{}
			for _, name := range []string{"report.txt", "report.md", "report.html", "junit.xml", "results", "log"} {
				outputs[name] = j.read(name)
			}
			run := runOfResults(t, outputs["results"], outputs["report.txt"])
			j.want(map[string]int{"passed": 0, "failed": 1, "error": 3, "canceled": 4}[run.Status])
			c.checkOutputs(t, run, outputs)
		})
	}
}

// runOfResults reads the JSON report, which has a minion once for each step, and gives each its worst status.
// A result with no id is the master's.
func runOfResults(t *testing.T, report, text string) harness.Run {
	var file struct {
		harness.Run
		Results []harness.Minion
	}
	harness.Must(t, json.Unmarshal([]byte(report), &file))
	rank := func(status string) int {
		return slices.Index([]string{"passed", "not_run", "no_return", "failed"}, status)
	}
	worst := map[string]string{}
	for _, result := range file.Results {
		if result.ID != "" && rank(result.Status) >= rank(worst[result.ID]) {
			worst[result.ID] = result.Status
		}
	}
	// A minion that only expect.minions names has no result, and only the other reports list it.
	for _, line := range regexp.MustCompile(`(?m)^  (\S+) +SILENT +not targeted$`).FindAllStringSubmatch(text, -1) {
		worst[line[1]] = "no_return"
	}
	for id, status := range worst {
		file.Minions = append(file.Minions, harness.Minion{ID: id, Status: status})
	}
	return file.Run
}

func TestDirect(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	env := saltSettings(l.URL)
	harness.Must(t, l.WriteState("direct_two_parts", `
include: [gated]
after the gate:
  cmd.run:
    - name: echo {{ pillar.tag }}-after >> {{ grains.scratch }}/executions
`))
	counted := func(tag string) string { return fmt.Sprintf("{target: web1, sls: counted, pillar: {tag: %s}}", tag) }
	startHeld := func(t *testing.T, env []string, tag, more string) (j *directJob, release func()) {
		release = holdDirect(t, l, tag)
		j = startDirect(t, env, fmt.Sprintf("{target: web1, sls: direct_two_parts, pillar: {tag: %s}, %s}", tag, more))
		j.until("the state begins", func() bool { return l.Executions("web1", tag) == 1 })
		return j, release
	}
	// A run waits for a minion that is busy, so one that has passed shows that the earlier work is over.
	awaitIdle := func(t *testing.T) { startDirect(t, env, "{target: web1, sls: ok}").want(0) }
	wantExecutions := func(t *testing.T, tag string, want int) {
		t.Helper()
		if got := l.Executions("web1", tag); got != want {
			t.Errorf("%s ran %d times, want %d", tag, got, want)
		}
	}

	t.Run("a rollout fails, rolls back and runs finally", func(t *testing.T) {
		startDirect(t, env, fmt.Sprintf("{target: 'web*', sls: fails_on_web2, canary: 1, before_wave: {sls: counted, pillar: {tag: d-drain}}, rollback: %s, finally: %s}",
			"{sls: counted, pillar: {tag: d-back}}", counted("d-last"))).want(1, "Rolled back on 2")
		for _, tag := range []string{"d-drain", "d-back", "d-last"} {
			wantExecutions(t, tag, 1)
		}
	})

	t.Run("a failure offers a list target", func(t *testing.T) {
		startDirect(t, env, "{target: 'web*', sls: fails_on_web2}").want(1, "Retry these: --target-type list --target web2\n")
	})

	t.Run("a signal stops the work in Salt before the exit", func(t *testing.T) {
		j, release := startHeld(t, env, "d-term", "rollback: "+counted("d-term-back"))
		harness.Must(t, j.process.Signal(syscall.SIGTERM))
		j.want(4, "Salt was told to stop", "may still be running")
		jid := regexp.MustCompile(`\d{20}`).FindString(j.output())
		if jid == "" {
			t.Fatalf("no job is named:\n%s", j.output())
		}
		// The minion takes the stop a moment after the master has accepted it.
		harness.Eventually(t, "web1 has the stop", func() bool {
			_, err := os.Stat(filepath.Join(l.Dir, "web1", "var", "cache", "salt", "minion", "state_pause", jid))
			return err == nil
		})
		release()
		awaitIdle(t)
		wantExecutions(t, "d-term-after", 0)
		wantExecutions(t, "d-term-back", 0)
	})

	t.Run("after a signal it stays for finally", func(t *testing.T) {
		j, release := startHeld(t, env, "d-stay", "finally: "+counted("d-stay-last"))
		harness.Must(t, j.process.Signal(syscall.SIGTERM))
		j.until("it says that it stays", func() bool { return strings.Contains(j.output(), "Another signal") })
		if junit := j.read("junit.xml"); !strings.Contains(junit, "finally is not known to have run") {
			t.Errorf("a kill now would leave:\n%s", junit)
		}
		wantExecutions(t, "d-stay-last", 0)
		release()
		j.want(4, "CANCELED")
		wantExecutions(t, "d-stay-last", 1)
	})

	t.Run("another signal ends the stay", func(t *testing.T) {
		j, release := startHeld(t, env, "d-twice", "finally: "+counted("d-twice-last"))
		harness.Must(t, j.process.Signal(syscall.SIGINT))
		j.until("it says that it stays", func() bool { return strings.Contains(j.output(), "Another signal") })
		harness.Must(t, j.process.Signal(syscall.SIGINT))
		j.code()
		release()
		j.want(4, "finally is not known to have run")
		awaitIdle(t)
		wantExecutions(t, "d-twice-last", 0)
	})

	t.Run("a stop that Salt refuses is an error", func(t *testing.T) {
		proxy := harness.NewProxy(t, l.URL)
		proxy.Inject(harness.Stop, harness.HTML(http.StatusUnauthorized))
		j, release := startHeld(t, saltSettings(proxy.URL), "d-deaf", "")
		harness.Must(t, j.process.Signal(syscall.SIGTERM))
		j.want(3, "Salt did not confirm a stop", "may still be running")
		release()
		awaitIdle(t)
	})

	t.Run("kill -9 leaves a red report and no other file", func(t *testing.T) {
		j, release := startHeld(t, env, "d-kill", "")
		// Linux shows what a process has open, even a file that it has deleted.
		open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", j.process.PID()))
		for _, fd := range open {
			target, _ := os.Readlink(fd)
			if filepath.IsAbs(target) && !strings.HasPrefix(target, j.reports) && !strings.HasPrefix(target, "/sys/") && target != os.DevNull {
				t.Errorf("the client has %s open", target)
			}
		}
		harness.Must(t, j.process.Signal(syscall.SIGKILL))
		j.want(-1)
		if junit := j.read("junit.xml"); !strings.Contains(junit, "may still be running") {
			t.Errorf("junit.xml:\n%s", junit)
		}
		release()
		awaitIdle(t)
		wantExecutions(t, "d-kill-after", 1)
	})

	t.Run("pepper's profile, and mask patterns", func(t *testing.T) {
		b := pipelineBuild{Dir: t.TempDir()}
		b.write(t, "rc", fmt.Sprintf("[DEFAULT]\nSALTAPI_URL=%s/\nSALTAPI_USER=%s\nSALTAPI_EAUTH=%s\n[main]\nSALTAPI_PASS=wrong\n[lab]\nSALTAPI_PASS=%s\n",
			l.URL, lab.Username, lab.Eauth, lab.Password))
		b.write(t, "config.yaml", "mask_patterns: ['acme-[0-9]+']")
		env := []string{"PEPPERRC=" + filepath.Join(b.Dir, "rc"), "SALTPROOF_CONFIG=" + filepath.Join(b.Dir, "config.yaml")}
		const request = "{kind: function, target: web1, function: test.echo, args: [acme-4711]}"
		j := startDirect(t, env, request, "--profile", "lab")
		j.want(0, "SALTAPI_URL in [lab]")
		if all := j.output() + j.read("results"); strings.Contains(all, "acme-4711") {
			t.Errorf("the pattern is not masked:\n%s", all)
		}
		startDirect(t, env, request).want(3, "SALTAPI_PASS")
	})
}
