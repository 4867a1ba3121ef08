//go:build all

package returns

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

var (
	release = flag.String("salt", lab.DefaultSalt, "the Salt to call: 3006, 3007, 3008 or 3008.5")
	record  = flag.Bool("record", false, "write the returns to testdata")
)

// pythonPath finds where Python is installed, which tracebacks show.
var pythonPath = regexp.MustCompile(`/[\w./-]*/lib/python[\d.]+/(site-packages/)?`)

func TestLive(t *testing.T) {
	l := startLab(t)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/ok" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte(`{"error": "none", "status": 500}`))
	}))
	defer web.Close()
	salt, err := saltclient.New(saltclient.Config{URL: l.URL, Username: lab.Username, Password: lab.Password, Eauth: lab.Eauth})
	harness.Must(t, err)
	defer salt.Close()
	harness.Must(t, salt.Connected(t.Context()))

	jids := map[string]string{}
	var recordings bytes.Buffer
	for _, s := range Samples(*release) {
		t.Run(s.Name, func(t *testing.T) {
			s.Request = []byte(strings.NewReplacer("$SCRATCH", l.Scratch("web1"), "$URL", web.URL, "$JID", jids[s.JobOf]).Replace(string(s.Request)))
			event := call(t, salt, s.Parsed())
			ret := wire.ReturnOf(event)
			jids[s.Name] = ret.JID
			raw := pythonPath.ReplaceAllString(strings.ReplaceAll(event.Raw, l.Dir, "/lab"), "/python/")
			harness.Must(t, json.NewEncoder(&recordings).Encode(Recording{s.Name, json.RawMessage(raw)}))
			harness.Must(t, s.Check(ret))
		})
	}
	if *record {
		harness.Must(t, os.WriteFile(filepath.Join("testdata", *release+".jsonl"), recordings.Bytes(), 0o644))
	}
}

// startLab starts a lab in which Salt's own modules for apt and for init scripts run the stand-in
// commands of testdata/bin, so that no package or service of this machine is touched.
func startLab(t *testing.T) *lab.Lab {
	bin, err := filepath.Abs("testdata/bin")
	harness.Must(t, err)
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	master := map[string]any{}
	remotes := t.TempDir()
	if *release >= "3008" { // older releases need a Python library for git
		master["git_pillar_provider"] = "gitcli"
		master["ext_pillar"] = []any{map[string]any{"git": []any{remote(t, remotes, "kept"), remote(t, remotes, "gone")}}}
	}
	l := lab.New(t, lab.Options{
		Salt: *release, Minions: 1, States: []string{"testdata/states"}, Master: master,
		Minion: map[string]any{"providers": map[string]any{"pkg": "aptpkg", "service": "debian_service"}},
	})
	harness.Must(t, os.RemoveAll(filepath.Join(remotes, "gone")))
	// saltutil.runner works on a minion that has the master's settings beside its own.
	harness.Must(t, os.Symlink(filepath.Join(l.Dir, lab.Master, "master"), filepath.Join(l.Dir, "web1", "master")))
	return l
}

// remote makes a repository with one empty commit, and gives its entry for git_pillar.
func remote(t *testing.T, parent, name string) map[string]any {
	dir := filepath.Join(parent, name)
	harness.Must(t, exec.Command("git", "init", "-b", "master", dir).Run())
	harness.Must(t, exec.Command("git", "-C", dir, "-c", "user.name=lab", "-c", "user.email=lab@example.com", "commit", "--allow-empty", "-m", name).Run())
	return map[string]any{"master file://" + dir: []any{map[string]any{"name": name}}}
}

// call runs a request on web1 or on the master, and gives the data of its return event.
func call(t *testing.T, salt *saltclient.Client, req ci.Request) (data wire.Value) {
	events := salt.Subscribe()
	defer events.Close()
	jid := saltclient.NewJID()
	var err error
	if req.Kind == ci.KindRunner {
		jid, err = salt.Start(t.Context(), req.Function, req.Args, req.Kwargs)
	} else {
		_, err = salt.Publish(t.Context(), saltclient.Command{
			JID: jid, List: append(req.Listed(), "web1"), Function: req.Function, Args: req.Args, Kwargs: req.Kwargs,
		})
	}
	harness.Must(t, err)
	harness.Eventually(t, req.Function+" has returned", func() bool {
		for _, event := range events.Take() {
			if event.JID == jid && (event.Kind == wire.JobReturn || event.Kind == wire.RunReturn) {
				data, err = event.Data()
				harness.Must(t, err)
			}
		}
		return data.Exists()
	})
	return data
}
