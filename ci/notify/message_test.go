package notify

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

var update = flag.Bool("update", false, "write the golden files")

// deployment is a run on 200 minions, with as many failed and silent ones as asked for.
func deployment(name string, failed, silent int) (ci.Run, []ci.Result) {
	start := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	run := ci.Run{ID: "0195f0aa", Caller: "web-team", StartedAt: start, FinishedAt: start.Add(252 * time.Second), Request: ci.Request{
		Kind: ci.KindState, SLS: []string{"app"}, Target: "web*", Name: name,
		Source: ci.Source{URL: "https://ci.example.com/shop/web/-/jobs/81", Project: "shop/web", Ref: "main"},
	}}
	var results []ci.Result
	for i := range 200 {
		r := ci.Result{Minion: ci.Minion{ID: fmt.Sprintf("web%03d", i+1), Status: ci.Passed}}
		switch {
		case i < failed:
			r.Status, r.Reason, r.Counts = ci.Failed, ci.CodeStateFailed.Because("1 state failed"), ci.Counts{States: 1, Failed: 1}
			r.States = []ci.State{{ID: "migrate", SLS: "app", Function: "cmd.run", Status: ci.Failed, Changes: json.RawMessage(`{"retcode":3,"stderr":"ERROR: column sku exists"}`)}}
		case i < failed+silent:
			r.Status, r.Reason = ci.NoReturn, ci.CodeSilent.Because("No return, and no sign of work for 30s. Its state is unknown.")
		}
		if run.Minions = append(run.Minions, r.Minion); r.Status != ci.Passed {
			results = append(results, r)
		}
	}
	run.Summary = ci.Summarize(run.Minions)
	if run.End(ci.Passed, nil); len(results) > 0 {
		run.End(ci.Failed, ci.CodeMinionsFailed.Because("%d minions did not pass", len(results)))
	}
	return run, results
}

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// waiting is a rollout that awaits an approval.
func waiting(point ci.ApprovalPoint, until time.Time) ci.Run {
	run, _ := deployment("deploy-web", 0, 0)
	run.FinishedAt, run.AwaitingApproval, run.Approvals = time.Time{}, true, []ci.Approval{{Point: point, Until: until}}
	run.Request.Approval, run.Request.Lock, run.Request.Pillar = point, "web", map[string]any{"version": "kept-out", "db_password": ci.Masked}
	if point == ci.ApproveStart {
		run.Outcome, run.StartedAt = ci.Outcome{Status: ci.Queued}, time.Time{}
		return run
	}
	run.Minions[1].Status = ci.Failed
	for i := range run.Minions[3:] {
		run.Minions[3+i].Status = ci.Pending
	}
	run.Outcome = ci.Outcome{Status: ci.Running, Minions: run.Minions, Summary: ci.Summarize(run.Minions)}
	return run
}

// fleetCauses gives so many causes, each on fewer minions than the one before.
func fleetCauses(sls string, count int) (causes []ci.FleetCause) {
	for i := range count {
		c := ci.FleetCause{SLS: sls, State: fmt.Sprint("step", i+1), Since: noon, Count: max(1, 150/(1+12*i)), Reason: *ci.CodeStateFailed.Because("No space left on device")}
		for m := range min(c.Count, 100) {
			c.Minions = append(c.Minions, fmt.Sprintf("web%03d", m+1))
		}
		causes = append(causes, c)
	}
	return causes
}

func bodyOf(t interface{ Fatal(...any) }, format Format, what notice) []byte {
	body, err := encode(map[Format]any{Slack: slackPayload(newMessage(what)), Teams: teamsPayload(newMessage(what)), JSON: jsonPayload(what)}[format])
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func exampleNotices(t *testing.T) map[string]notice {
	const page = site + "/runs/0195f0aa"
	verdict := func(event Event, run ci.Run, results []ci.Result, link string) notice {
		causes, err := report.Causes(run, ci.ResultsOf(results))
		check(t, err)
		return notice{event: event, run: run, causes: causes, link: link}
	}
	failed, results := deployment("deploy-web", 12, 1)
	passed, _ := deployment("deploy-web", 0, 0)
	canceled, _ := deployment("deploy-web", 0, 0)
	canceled.End(ci.Canceled, ci.CodeCanceled.Because("Canceled by ann."))
	unreachable := ci.Run{ID: "0195f0bb", Caller: "admin", Request: ci.Request{Kind: ci.KindHighstate, Target: "*", Test: true}}
	unreachable.End(ci.Error, ci.CodeSaltUnreachable.Because("salt-api refused the connection. Check that it runs."))
	rolledBack, failures := deployment("deploy-web", 1, 1)
	rolledBack.Request.Rollback, rolledBack.Minions[0].Drained = &ci.Request{Kind: ci.KindState}, true
	rolledBack.Rollback = &ci.Outcome{Status: ci.Passed, Passed: true, Minions: append([]ci.Minion{{ID: "web001", Status: ci.Passed}}, rolledBack.Minions[2:]...)}
	return map[string]notice{
		"failed":          verdict(Failed, failed, results, page+"?expires=1&signature=2"),
		"rolled-back":     verdict(Failed, rolledBack, failures, ""),
		"error":           verdict(Failed, unreachable, nil, ""),
		"canceled":        verdict(Failed, canceled, nil, page),
		"recovered":       verdict(Recovered, passed, nil, page),
		"passed":          verdict(Passed, passed, nil, page),
		"approval-start":  {event: Approval, run: waiting(ci.ApproveStart, noon.Add(24*time.Hour)), link: page},
		"approval-canary": {event: Approval, run: waiting(ci.ApproveCanary, noon.Add(24*time.Hour)), link: page},
		"fleet":           {event: Fleet, fleet: ci.FleetChange{Failing: fleetCauses("nginx", 4), Recovered: fleetCauses("users", 2)[1:]}, link: site + "/fleet"},
		"fleet-recovered": {event: Fleet, fleet: ci.FleetChange{Recovered: fleetCauses("users", 2)[1:]}},
	}
}

func TestGoldenMessages(t *testing.T) {
	for name, what := range exampleNotices(t) {
		for _, format := range []Format{Slack, Teams, JSON} {
			path := fmt.Sprintf("testdata/%s/%s.json", format, name)
			t.Run(path, func(t *testing.T) {
				what := what
				if what.at = noon.Add(252 * time.Second); format == JSON {
					what.link, _, _ = strings.Cut(what.link, "?")
				}
				var indented bytes.Buffer
				check(t, json.Indent(&indented, bodyOf(t, format, what), "", "  "))
				// Slack's library escapes these whatever the encoder is told.
				got := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(indented.String()) + "\n"
				if *update {
					check(t, os.WriteFile(path, []byte(got), 0o644))
				}
				want, err := os.ReadFile(path)
				check(t, err)
				equal(t, got, string(want))
			})
		}
	}
}

var hostilePieces = []string{
	"<!channel>", "@here", "<@U123>", "<https://evil.example|Report>", "[x](https://evil.example)", "<at>evil</at>", "{{DATE(2026-01-01T00:00:00Z)}}",
	"```", "`", "*evil*", "_evil_", "&lt;", "&", "\n", "\r", " ", "\x00", "\xff", "\u202e", "\u2028", "😀", "web1", "|evil", ">", ")evil", `"evil\`,
}

// hostileNotice is any event, with markup in all that a minion or a caller can choose.
func hostileNotice(t *rapid.T) notice {
	foreign := rapid.Custom(func(t *rapid.T) string {
		pieces := rapid.SliceOfN(rapid.SampledFrom(hostilePieces), 0, 5).Draw(t, "pieces")
		return strings.Repeat(strings.Join(pieces, ""), rapid.SampledFrom([]int{1, 1, 1, 12, 100}).Draw(t, "times"))
	})
	return noticeOf(rapid.SampledFrom([]Event{Failed, Approval, Fleet}).Draw(t, "event"), rapid.IntRange(0, 12).Draw(t, "causes"),
		rapid.IntRange(0, 12).Draw(t, "minions"), func() string { return foreign.Draw(t, "text") })
}

// noticeOf takes all that a minion or a caller can choose from text.
func noticeOf(event Event, causes, minions int, text func() string) notice {
	run, _ := deployment("", 4, 4)
	run.Request.Rollback, run.Minions[0].Drained = &ci.Request{Kind: ci.KindState}, true
	if event == Approval {
		run = waiting(ci.ApproveCanary, noon)
	}
	var ids []string
	for range minions {
		ids = append(ids, text())
	}
	for i := range run.Minions {
		run.Minions[i].ID = fmt.Sprintf("%03d", i) + strings.Join(ids[:min(1, minions)], "")
	}
	req := &run.Request
	run.Caller, req.Name, req.Target, req.Saltenv, req.Lock, req.SLS = text(), text(), text(), text(), text(), []string{text()}
	req.Source = ci.Source{URL: "https://ci.example.com/?" + text(), Project: text(), Ref: text(), User: text(), Commit: text()}
	what := notice{event: event, run: run}
	for range causes {
		what.causes = append(what.causes, report.Cause{Title: text(), Detail: text(), Minions: ids})
		what.fleet.Failing = append(what.fleet.Failing, ci.FleetCause{SLS: text(), State: text(), Reason: ci.Reason{Message: text()}, Count: minions, Minions: ids})
	}
	what.fleet.Recovered = slices.Clone(what.fleet.Failing)
	return what
}

func TestTheLargestMessagesFit(t *testing.T) {
	for _, event := range []Event{Failed, Approval, Fleet} {
		for _, piece := range []string{"x", `"`, "<", "😀", strings.Repeat("y", 90) + "\n"} {
			text := strings.Repeat(piece, 3000/len(piece))
			what := noticeOf(event, 1000, 100, func() string { return text })
			what.link = site + "/" + strings.Repeat("p", addressSize-len(site)-1)
			what.run.Request.Source.URL = what.link
			_, err := parse(bodyOf(t, Slack, what))
			check(t, err)
			card, data := bodyOf(t, Teams, what), bodyOf(t, JSON, what)
			_, err = parseCard(card)
			check(t, err)
			if len(data) > 150_000 {
				t.Errorf("the JSON of %s has %d bytes", event, len(data))
			}
			t.Logf("%s of %.1q: a card of %d bytes, JSON of %d", event, piece, len(card), len(data))
		}
	}
}
