package api

import (
	"database/sql"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci/store"
)

func TestDamagedRowsOfAFinishedRun(t *testing.T) {
	var path string
	r := newRig(t, func(_ *Config, config *store.Config) { path = config.Database })
	run := "GET /v1/runs/" + r.try("admin", "POST /v1/runs", named("passed")).want(200).run().ID
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)")
	r.must(err)
	defer db.Close()

	_, err = db.Exec(`UPDATE results SET head = x'ff'`)
	r.must(err)
	r.try("admin", run+"/verdict", "").want(200)
	for _, output := range []string{"/report.txt", "/report.html", "/results"} {
		r.try("admin", run+output, "").want(200, "damaged in the")
	}

	_, err = db.Exec(`UPDATE runs SET head = x'ff'`)
	r.must(err)
	// Not through try: the contract lists a 500 for no route.
	for _, route := range []string{run, run + "/verdict"} {
		request, answer := httptest.NewRequest(http.MethodGet, strings.TrimPrefix(route, "GET "), nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+r.tokens["admin"])
		r.server.echo.ServeHTTP(answer, request)
		if answer.Code != http.StatusInternalServerError || !strings.Contains(answer.Body.String(), "damaged in the database") {
			t.Errorf("%s: %d %s", route, answer.Code, answer.Body)
		}
	}
	r.try("admin", "GET /v1/runs", "").want(200, "damaged in the database")
}
