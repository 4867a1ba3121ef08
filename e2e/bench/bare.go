package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

type object = map[string]any

// bare is the least that a client of salt-api can do. It shares no code with the product.
type bare struct {
	t          harness.T
	url, token string
	events     *bufio.Scanner
}

// connectBare logs in and opens the event stream, until t ends.
func connectBare(t harness.T, url string) *bare {
	b := &bare{t: t, url: url}
	var login struct{ Return [1]struct{ Token string } }
	b.post("/login", object{"username": lab.Username, "password": lab.Password, "eauth": lab.Eauth}, &login)
	b.token = login.Return[0].Token
	stream := b.open(http.MethodGet, "/events", nil)
	t.Cleanup(func() { _ = stream.Close() })
	b.events = bufio.NewScanner(stream)
	b.events.Buffer(make([]byte, 1<<20), 64<<20)
	return b
}

// publish applies an SLS to web*, and says how many minions will return.
func (b *bare) publish(sls string, startEvents bool) int {
	var answer struct{ Return [1]struct{ Minions []string } }
	command := object{"client": "local_async", "tgt": "web*", "fun": "state.apply", "arg": []string{sls}}
	if startEvents {
		command["start_event"] = true
	}
	b.post("/", []object{command}, &answer)
	return len(answer.Return[0].Minions)
}

// next gives an event's JSON, which lasts until the next call, or nil once the stream has ended.
func (b *bare) next() []byte {
	for b.events.Scan() {
		if data, found := bytes.CutPrefix(b.events.Bytes(), []byte("data: ")); found {
			return data
		}
	}
	return nil
}

func (b *bare) post(path string, body, into any) {
	text, err := json.Marshal(body)
	harness.Must(b.t, err)
	answer := b.open(http.MethodPost, path, text)
	defer answer.Close()
	harness.Must(b.t, json.NewDecoder(answer).Decode(into))
}

func (b *bare) open(method, path string, body []byte) io.ReadCloser {
	request, err := http.NewRequest(method, b.url+path, bytes.NewReader(body))
	harness.Must(b.t, err)
	request.Close = true // salt-api drops idle connections
	request.Header.Set("Accept-Encoding", "identity")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if b.token != "" {
		request.Header.Set("X-Auth-Token", b.token)
	}
	answer, err := http.DefaultClient.Do(request)
	harness.Must(b.t, err)
	if answer.StatusCode != http.StatusOK {
		b.t.Fatalf("salt-api answered %s %s with %s", method, path, answer.Status)
	}
	return answer.Body
}
