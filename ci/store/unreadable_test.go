package store

import (
	"bytes"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

var rubbish = []string{"rubbish", "", "null", "{}"}

func testDamagedRun(t *testing.T, d *site) {
	s, ctx := d.open(t), t.Context()
	for _, column := range []string{"head", "fleet"} {
		for _, content := range rubbish {
			request := ci.Request{Kind: ci.KindHighstate, Name: "deploy", Lock: "web", Test: true}
			run := newRun(request)
			damaged, sound := create(t, s, run), create(t, s, newRun(request))
			execute(t, s, `UPDATE runs SET `+column+` = $1 WHERE id = $2`, []byte(content), run.ID)
			_, err := s.Get(ctx, run.ID)
			refused(t, err, ErrUnreadable)
			equal(t, listIDs(t, s, Filter{Status: ci.Queued, Limit: 1}), []string{sound.RunID, run.ID})
			equal(t, ahead(t, s, sound.RunID), damaged.RunID)

			expire(t, s)
			claimed := claim(t, s)
			refused(t, claimed[0].Unreadable, ErrUnreadable)
			check(t, claimed[1].Unreadable)
			got := claimed[0].Run
			equal(t, []any{got.ID, got.Caller, got.CreatedAt.UnixMilli(), got.Status, got.Request.Name, got.Request.Lock, got.Request.Test},
				[]any{run.ID, run.Caller, noon.UnixMilli(), ci.Queued, "deploy", "web", true})

			check(t, s.Save(ctx, claimed[0].Lease, Update{Run: ended(got, ci.Error)}))
			equal(t, ahead(t, s, sound.RunID), "")
			wantReportsToSay(t, s, run.ID, "stored run is damaged")
			check(t, s.Save(ctx, claimed[1].Lease, Update{Run: ended(claimed[1].Run, ci.Passed)}))

			execute(t, s, `UPDATE runs SET `+column+` = $1 WHERE id = $2`, []byte(content), run.ID)
			previous, err := s.Previous(ctx, sound.RunID)
			check(t, err)
			equal(t, []any{previous.ID, previous.Status, previous.Passed}, []any{run.ID, ci.Error, false})
		}
	}
}

func testDamagedResult(t *testing.T, d *site) {
	s, ctx := d.open(t), t.Context()
	damages := map[string][]any{"detail_version": {gobDetail, protobufDetail + 1}}
	for _, content := range rubbish {
		damages["head"] = append(damages["head"], []byte(content))
		damages["detail"] = append(damages["detail"], []byte(content))
	}
	for _, message := range []string{"null", "\x80", "\x0a\x05", "\x0a\x01\x0a"} {
		damages["detail"] = append(damages["detail"], withChecksum(s2.Encode(nil, []byte(message))))
	}
	sound := encodeDetail(result("web1").Detail)
	damages["detail"] = append(damages["detail"], sound[:len(sound)-1], bytes.Replace(sound, []byte("passed"), []byte("failed"), 1), make([]byte, 4))
	for column, contents := range damages {
		for i, content := range contents {
			run, results := newRun(ci.Request{}), fleetResults(3)
			run.Minions = []ci.Minion{results[0].Minion, results[1].Minion, results[2].Minion}
			lease := create(t, s, run)
			check(t, s.Save(ctx, lease, Update{Results: results}))
			execute(t, s, `UPDATE results SET `+column+` = $1 WHERE minion = $2`, content, []byte(results[1].ID))
			refused(t, lastError(s.Results(ctx, run.ID, "")), ErrUnreadable)

			check(t, s.Save(ctx, lease, Update{Run: ended(run, []ci.Status{ci.Passed, ci.Error}[i%2])}))
			got := readResults(t, s.Results(ctx, run.ID, ""), nil)
			equal(t, []any{len(got), got[0], got[1].ID, got[2]}, []any{3, results[0], results[1].ID, results[2]})
			equal(t, got[1].Status == ci.Passed, column != "head")
			wantReportsToSay(t, s, run.ID, "damaged in the database")
		}
	}
}

func wantReportsToSay(t *testing.T, s *Store, id, phrase string) {
	t.Helper()
	var text, markdown strings.Builder
	run, results := get(t, s, id), s.Results(t.Context(), id, "")
	check(t, report.Text(&text, run, results))
	check(t, report.Markdown(&markdown, run, results))
	check(t, report.JUnit(&strings.Builder{}, run, results))
	for _, got := range []string{text.String(), markdown.String()} {
		if !strings.Contains(strings.Join(strings.Fields(got), " "), phrase) {
			t.Fatalf("the report lacks %q:\n%s", phrase, got)
		}
	}
}

func testDamagedEvent(t *testing.T, d *site) {
	s := d.open(t)
	lease := create(t, s, newRun(ci.Request{}))
	check(t, s.Save(t.Context(), lease, Update{Events: []ci.Event{{Name: "web1"}, {Name: "web2"}}}))
	execute(t, s, `UPDATE events SET body = $1 WHERE seq = 1`, []byte("rubbish"))
	equal(t, events(t, s, lease.RunID, 0), []ci.Event{{Seq: 2, Name: "web2"}})
}
