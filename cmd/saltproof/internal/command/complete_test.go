package command

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/contract"
)

func TestWhatIsCompleted(t *testing.T) {
	for line, want := range map[string]string{
		"r":                         "run report",
		"rn --":                     "",
		"run --ta":                  "--target --target-type",
		"run --test --ki":           "--kind",
		"run --tok":                 "--token-file",
		"run --kind ":               "state highstate orchestration function runner job",
		"run --kind=h":              "highstate",
		"run --kind = h":            "highstate",
		"run --target ":             "",
		"run --target --kind --ki":  "--kind",
		"run --pillar a = ":         "",
		"run -f ":                   ":files",
		"run --junit=":              ":files",
		"run --states-dir ":         ":folders",
		"judge --format = json ":    ":files",
		"judge --secret a = b ":     ":files",
		"judge out.json --format j": "junit json",
		"fleet --status ":           "failed stale passed",
		"list --status q":           "queued",
		"approve ID --point ":       "start canary",
		"serve --watch ":            "true false",
		"completion ":               "bash zsh fish",
		"version ":                  "--help",
	} {
		got := invoke(t.Context(), nil, strings.Split(completeWord+" "+line, " ")...)
		if words := strings.Fields(regexp.MustCompile("\t.*").ReplaceAllString(got.out, "")); got.code != 0 || strings.Join(words, " ") != want {
			t.Errorf("%q: got %+v, want %q", line, got, want)
		}
	}
}

func TestCompletedValuesAreThoseOfTheContract(t *testing.T) {
	doc := contract.Load(t)
	request := doc.Schema("Request").Properties
	for name, values := range map[string][]any{
		"kind": request["kind"].Value.Enum, "target-type": doc.Schema("TargetType").Enum, "on-timeout": request["on_timeout"].Value.Enum,
		"approval": doc.Schema("ApprovalPoint").Enum, "status": doc.Schema("RunStatus").Enum, "minion-status": doc.Schema("Minion").Properties["status"].Value.Enum,
	} {
		if want := strings.Trim(fmt.Sprint(values), "[]"); uncheckedValues[name] != want {
			t.Errorf("--%s completes %q, want %q", name, uncheckedValues[name], want)
		}
	}
}

func TestThePackageShipsEachCompletionScript(t *testing.T) {
	manifest, _ := os.ReadFile("../../../../packaging/nfpm.yaml")
	for _, shell := range []string{"bash", "zsh", "fish"} {
		path := "completion/saltproof." + shell
		script, err := os.ReadFile(path)
		if got := invoke(t.Context(), nil, "completion", shell); err != nil || got.out != string(script) || !strings.Contains(string(manifest), "src: cmd/saltproof/internal/command/"+path) {
			t.Errorf("%s: %v, %+v", shell, err, got)
		}
	}
}

// The lines are typed into an interactive bash, with real tabs. There, saltproof is a function that has
// this test binary complete, and otherwise prints its arguments.
func TestCompletionInBash(t *testing.T) {
	if os.Getenv("AS_SALTPROOF") != "" {
		os.Exit(Main(t.Context(), flag.Args(), &Console{Out: os.Stdout, Err: os.Stderr, Getenv: os.Getenv}, ""))
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	save(t, "deploy web.yaml", nil)
	save(t, "salt.txt", nil)
	if err := os.Mkdir("salt-states", 0o700); err != nil {
		t.Fatal(err)
	}
	typed := `program() { AS_SALTPROOF=1 "$SELF" -test.run='^TestCompletionInBash$' -- "$@"; }
saltproof() { if [ "$1" = __complete ]; then program "$@"; else printf '<%s>' "$@"; echo; fi; }
eval "$(program completion bash)"
`
	var want string
	for _, c := range [][2]string{
		{"hi\t", "<history>"},
		{"run --ki\thi\t", "<run><--kind><highstate>"},
		{"run --kind=or\t--requ\t", "<run><--kind=orchestration><--require-up>"},
		{"run -f de\t", "<run><-f><deploy web.yaml>"},
		{"run --pillar a=b --finally=de\t", "<run><--pillar><a=b><--finally=deploy web.yaml>"},
		{"run --states-dir sa\t", "<run><--states-dir><salt-states/>"},
		{"run --target de\t", "<run><--target><de>"},
		{"judge de\t--format m\t", "<judge><deploy web.yaml><--format><markdown>"},
	} {
		typed, want = typed+"saltproof "+c[0]+"\n", want+c[1]+"\n"
	}
	// A full path, since the tests also run with only Go on PATH.
	bash := exec.CommandContext(t.Context(), "/bin/bash", "--norc", "-i", "+m")
	bash.Stdin, bash.Env = strings.NewReader(typed), []string{"SELF=" + self, "TERM=dumb", "HISTFILE=", "INPUTRC=/dev/null"}
	if got, err := bash.Output(); err != nil || string(got) != want {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
	}
}
