//go:build all

package lab

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const orphanVariable = "SALTPROOF_TEST_LAB_OWNER"

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// The lab belongs to a second copy of this test program, which is then killed.
func TestNothingOutlivesAKilledOwner(t *testing.T) {
	if os.Getenv(orphanVariable) != "" {
		ownLab(t)
		return
	}
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), orphanVariable+"=1")
	_, err := owner.StdinPipe()
	must(t, err)
	stdout, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())

	var dir, said string
	for lines := bufio.NewScanner(stdout); dir == "" && lines.Scan(); {
		said += lines.Text() + "\n"
		_, dir, _ = strings.Cut(lines.Text(), "lab ready in ")
	}
	running := func() bool {
		commands, err := exec.Command("ps", "-Aww", "-o", "args=").Output()
		must(t, err)
		return strings.Contains(string(commands), dir)
	}
	if dir == "" || !running() {
		t.Fatalf("the owner has no lab:\n%s", said)
	}

	must(t, owner.Process.Kill())
	_ = owner.Wait()
	eventually(t, "the lab's processes and folder are gone", func() bool {
		_, err := os.Stat(dir)
		return err != nil && !running()
	})
}

// ownLab leaves a lab in its worst state: a detached runner, a job and a frozen minion.
func ownLab(t *testing.T) {
	l := New(t, Options{Minions: 1, TLS: true})
	must(t, l.WriteState("orch.long", "long:\n  salt.state:\n    - tgt: web1\n    - sls: counted\n    - pillar: {tag: long, seconds: 300}\n"))

	certificate, err := os.ReadFile(l.CAFile)
	must(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	answer, err := client.PostForm(l.URL+"/run", url.Values{
		"username": {Username}, "password": {Password}, "eauth": {Eauth},
		"client": {"runner_async"}, "fun": {"state.orchestrate"}, "mods": {"orch.long"},
	})
	must(t, err)
	if answer.StatusCode != http.StatusOK {
		t.Fatalf("salt-api answered %s", answer.Status)
	}
	eventually(t, "web1 runs the step", func() bool { return l.Executions("web1", "long") == 1 })
	must(t, l.Freeze("web1"))

	fmt.Println("lab ready in " + l.Dir)
	_, _ = os.Stdin.Read(make([]byte, 1))
}
