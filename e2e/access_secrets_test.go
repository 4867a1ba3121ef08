//go:build salt

package e2e

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	_ "modernc.org/sqlite"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// Every planted secret holds this word, which nothing else does.
const plantedWord = "Zq7planted"

// leakyState prints secrets in a state's id, its name, its output and a file's diff.
const leakyState = `
{% set all = [pillar.db_password, pillar.note, pillar.repo, pillar.licence] | join(' ') %}
write it down:
  file.managed:
    - name: {{ grains.scratch }}/leaky-{{ pillar.db_password }}
    - contents: {{ all }} {{ pillar.pem | length }}
log in as {{ pillar.db_password }}:
  cmd.run:
    - name: echo "visible-control {{ all }}" >&2; echo "$PEM"; exit 1
    - env: [PEM: {{ pillar.pem | tojson }}]
`

const leakyOrchestration = `
deploy with {{ pillar.db_password }}:
  salt.state:
    - tgt: web1
    - sls: [leaky]
    - pillar: {{ pillar | tojson }}
`

func (g *guardedService) plantedSecrets(t *testing.T) {
	harness.Must(t, g.lab.WriteState("leaky", leakyState))
	harness.Must(t, g.lab.WriteState("orch.leaky", leakyOrchestration))
	messages := make(chan string, 100)
	slack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages <- string(body)
		fmt.Fprint(w, "ok")
	}))
	defer slack.Close()
	proxy := harness.NewProxy(t, g.lab.URL)
	service := harness.Serve(t, harness.Options{
		SaltURL: proxy.URL,
		Env:     map[string]string{"SALTPROOF_SLACK_WEBHOOK_URL": slack.URL + "/" + plantedWord + "hook", "SALTPROOF_LOG_LEVEL": "debug"},
		Config:  `mask_patterns: ['LIC-\w+']`,
	})
	search := func(place, text string, controls ...string) {
		t.Helper()
		for _, secret := range []string{plantedWord, lab.Password, harness.Token} {
			if at := strings.Index(text, secret); at >= 0 {
				t.Errorf("%s shows a secret: %q", place, text[max(0, at-150):min(len(text), at+50)])
			}
		}
		for _, control := range controls { // or the search could pass on nothing at all
			if !strings.Contains(text, control) {
				t.Errorf("%s lacks %q: %.1000q", place, control, text)
			}
		}
	}
	searchAnswer := func(place string, r harness.Response, controls ...string) {
		t.Helper()
		search(place, fmt.Sprint(r.Header, string(r.Body)), controls...)
	}
	searchFiles := func(when string) {
		t.Helper()
		files, _ := filepath.Glob(service.Env["SALTPROOF_DATABASE"] + "*")
		var all []byte
		// The write-ahead log comes first: a checkpoint may move its rows to the database between the two reads.
		for _, file := range slices.Backward(files) {
			data, err := os.ReadFile(file)
			harness.Must(t, err)
			all = append(all, data...)
		}
		search("the database files "+when, string(all), "leaky")
	}

	planted := strings.ReplaceAll(`secrets: [@listed], show_diffs: true, pillar: {db_password: @key, note: @listed, licence: LIC-@pattern,
		repo: "https://deploy:@url@git.example/app", pem: "-----BEGIN PRIVATE KEY-----\n@pem\n-----END PRIVATE KEY-----"}`, "@", plantedWord)
	planted = strings.Replace(planted, plantedWord+"git", "@git", 1)
	searchAnswer("a refusal", service.Submit("{target: web1, sls: leaky, test: "+plantedWord+", "+planted+"}").Want(400))
	searchAnswer("a syntax error", service.Submit("{target: web1, pillar: {db_password: ["+plantedWord+"}").Want(400))
	searchAnswer("a bad token", service.As(plantedWord).Get("/v1/runs?token="+plantedWord).Want(401))

	for _, work := range []string{"target: web1, sls: leaky", "kind: orchestration, sls: orch.leaky"} {
		gate := proxy.HoldRequests(harness.Publish)
		accepted := service.Submit("{"+work+", "+planted+"}", "Prefer: respond-async").Want(202)
		searchAnswer("the answer to the POST", accepted, "db_password")
		id := accepted.Run().ID
		gate.Await()
		searchFiles("mid-run")
		gate.Release()

		searchAnswer("the verdict", service.Get("/v1/runs/"+id+"/verdict").Want(424))
		for _, tail := range accessRunRoutes {
			var controls []string
			if tail != "" && tail != "/events" {
				controls = append(controls, "visible-control")
			}
			searchAnswer(work+tail, service.Get("/v1/runs/"+id+tail).Want(200), controls...)
		}
		for _, query := range []string{"", "?minion=web1"} {
			searchAnswer("the page", service.Get("/runs/"+id+query).Want(200), "visible-control")
		}
		harness.Eventually(t, "Slack is told", func() bool { return len(messages) > 0 })
		search("the Slack message", <-messages, "visible-control")
	}
	for _, path := range []string{"/", "/v1/runs", "/metrics", "/readyz"} {
		searchAnswer(path, service.Get(path).Want(200))
	}
	service.Kill() // which leaves the write-ahead log, with every earlier version of each row
	search("the log", service.Log(), `"audit"`)
	searchFiles("at the end")
	search("the database, decompressed", decompressedDatabase(t, service.Env["SALTPROOF_DATABASE"]), "visible-control")
}

// decompressedDatabase gives every value of every table.
func decompressedDatabase(t *testing.T, path string) string {
	db, err := sql.Open("sqlite", path)
	harness.Must(t, err)
	defer db.Close()
	decoder, err := zstd.NewReader(nil)
	harness.Must(t, err)
	defer decoder.Close()
	values := func(query string) (all [][]byte) {
		rows, err := db.QueryContext(t.Context(), query)
		harness.Must(t, err)
		defer rows.Close()
		for rows.Next() {
			var value []byte
			harness.Must(t, rows.Scan(&value))
			if plain, err := decoder.DecodeAll(value, nil); err == nil {
				value = plain
			}
			all = append(all, value)
		}
		harness.Must(t, rows.Err())
		return all
	}
	var all [][]byte
	for _, query := range values(`SELECT format('SELECT CAST("%w" AS BLOB) FROM "%w"', c.name, t.name)
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'`) {
		all = append(all, values(string(query))...)
	}
	return string(bytes.Join(all, []byte("\n")))
}
