package command

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "write the golden files")

func TestHelp(t *testing.T) {
	t.Setenv("COLUMNS", "100")
	t.Setenv("SALTPROOF_TOKEN", "a secret that no help may show")
	commands := []string{""}
	for _, command := range kong.Must(&root{}).Model.Children {
		commands = append(commands, command.Name)
	}
	for _, command := range commands {
		got := invoke(t.Context(), nil, strings.Fields(command+" --help")...)
		path := filepath.Join("testdata", "help", strings.TrimSuffix("saltproof-"+command, "-")+".txt")
		if *update {
			if err := os.WriteFile(path, []byte(got.out), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, _ := os.ReadFile(path)
		if diff := cmp.Diff(result{out: string(want)}, got, cmp.AllowUnexported(got)); diff != "" {
			t.Errorf("%s differs; if that is meant, run this test with -update (-want +got):\n%s", path, diff)
		}
		if byWord := invoke(t.Context(), nil, strings.Fields("help "+command)...); byWord != got {
			t.Errorf("help %s: %+v", command, byWord)
		}
	}
	if got := invoke(t.Context(), nil); got.code != 2 || !strings.HasPrefix(got.out, "Usage:") {
		t.Errorf("with no command: %+v", got)
	}
}
