//go:build salt

package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

var record = flag.Bool("record", false, "write the events of each case to recorded/testdata")

// localPath finds where Python is installed, which tracebacks show.
var localPath = regexp.MustCompile(`/[\w./-]*/lib/python[\d.]+/(site-packages/)?`)

// recordEvents listens to a lab until the returned function writes down what it heard.
func recordEvents(t *testing.T, l *lab.Lab, c recorded.Case) (write func(harness.Run)) {
	if !*record || harness.SharedLab.API == lab.Tornado {
		return func(harness.Run) {}
	}
	// A step's own probes, and the call with which a subset finds its minions, are evidence.
	orchestrates := c.Parsed().Kind == ci.KindOrchestration
	salt := otherUser(t, l)
	sub := salt.Subscribe()
	return func(run harness.Run) {
		last := saltclient.NewJID() // whatever came before this job has arrived when it has
		_, err := salt.Publish(t.Context(), saltclient.Command{JID: last, Target: "web1", Function: "test.ping"})
		harness.Must(t, err)
		var stream []byte
		done := false
		harness.Eventually(t, "the recording has caught up", func() bool {
			for _, event := range sub.Take() {
				data, err := event.Data()
				harness.Must(t, err)
				function := data.Get("fun").Str
				if done = done || event.JID == last; !done && event.Kind != wire.Gap &&
					!strings.HasPrefix(function, "runner.jobs.") && (orchestrates || function != "saltutil.find_job" && function != "sys.list_functions") {
					if function == "sys.list_functions" && event.Kind == wire.JobReturn {
						data.Raw = strings.Replace(data.Raw, data.Get("return").Raw, "[]", 1)
					}
					stream = append(stream, recorded.Frame(event.Tag, data.Raw)...)
				}
			}
			return done
		})
		if len(run.JIDs) == 0 || len(stream) > 200<<10 || t.Failed() {
			return
		}
		stream = localPath.ReplaceAll([]byte(strings.ReplaceAll(string(stream), l.Dir, "/lab")), []byte("/python/"))
		name := filepath.Join("recorded", "testdata", harness.SharedLab.Salt, c.Name+".events")
		harness.Must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		harness.Must(t, os.WriteFile(name, recorded.Recording{Case: c, JID: run.JIDs[0], Stream: stream}.Bytes(), 0o644))
	}
}
