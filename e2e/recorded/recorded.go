// Package recorded keeps what real Salt sent while the lab's cases ran, for tests that need no lab.
//
// A recording is salt-api's event stream as it was, after two comment lines that hold the case and
// the jid that saltproof chose. `make test-salt-versions ARGS=-record` writes them anew.
package recorded

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

//go:embed testdata
var files embed.FS

// Case is a request whose right verdict is known.
type Case struct {
	Name    string            `json:"name"`
	Request json.RawMessage   `json:"request"`
	Passed  bool              `json:"passed"`
	Code    string            `json:"code,omitempty"`   // The run's reason; unchecked when absent.
	Minions map[string]string `json:"minions,omitzero"` // Every minion's status; likewise.
	Says    []string          `json:"says,omitempty"`   // Text that the plain report must show.
	Hides   []string          `json:"hides,omitempty"`  // Text that no output may hold.
}

// Recording is one case on one release of Salt.
type Recording struct {
	Case
	Salt   string
	JID    string
	Stream []byte
}

// All gives every recording. It panics if one is damaged.
func All() []Recording {
	names, _ := fs.Glob(files, "testdata/*/*.events")
	all := make([]Recording, len(names))
	for i, name := range names {
		data, _ := files.ReadFile(name)
		lines := bytes.SplitN(data, []byte("\n"), 3)
		if len(lines) < 3 || json.Unmarshal(bytes.TrimPrefix(lines[0], []byte(": ")), &all[i].Case) != nil {
			panic(name + " does not begin with its case and its jid")
		}
		all[i].Salt, all[i].JID, all[i].Stream = path.Base(path.Dir(name)), strings.TrimPrefix(string(lines[1]), ": "), lines[2]
	}
	return all
}

// Get gives the recording of a case on the newest Salt. It panics if there is none.
func Get(name string) Recording {
	for _, r := range slices.Backward(All()) {
		if r.Name == name {
			return r
		}
	}
	panic("no recording of " + name)
}

// Bytes spells a recording as a file.
func (r Recording) Bytes() []byte {
	header, _ := json.Marshal(r.Case) // it was read from JSON
	return fmt.Appendf(nil, ": %s\n: %s\n%s", header, r.JID, r.Stream)
}

// Frame spells an event as salt-api does.
func Frame(tag, data string) []byte {
	return fmt.Appendf(nil, "tag: %s\ndata: {\"tag\": %q, \"data\": %s}\n\n", tag, tag, data)
}

// Events reads the stream.
func (r Recording) Events() []wire.Event {
	var events []wire.Event
	for reader := wire.NewReader(bytes.NewReader(r.Stream)); ; {
		event, err := reader.Next(func(wire.Event) bool { return true })
		if errors.Is(err, io.EOF) {
			return events
		}
		events = append(events, event)
	}
}

// Parsed gives the case's request. It panics if that is not valid.
func (c Case) Parsed() ci.Request {
	req, err := ci.ParseRequest(c.Request)
	if err != nil {
		panic(fmt.Sprintf("case %s: %v", c.Name, err))
	}
	return req
}
