package api

import (
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestTheListIsSearched(t *testing.T) {
	r := newRig(t)
	passed, failed, odd, theirs := r.start("web", "passed"), r.start("web", "failed"), r.start("web", "fix [1] ["), r.start("db", "failed")
	today := failed.CreatedAt.UTC().Format(time.DateOnly)
	for _, route := range []string{"GET /v1/runs?", "GET /?"} {
		link := func(id string) string { return "runs/" + id }
		for _, query := range []string{
			"name=fail*", "search=FAIL+app", "search=" + failed.ID, "minion_status=failed", "minion=web1&minion_status=failed",
			"status=failed&sls=a*&since=1h", "status=failed&since=" + today + "&until=" + today,
		} {
			r.try("web", route+query, "").want(200, link(failed.ID)).without(link(passed.ID), link(odd.ID), link(theirs.ID))
		}
		r.try("web", route+"name="+url.QueryEscape("fix [1] ["), "").want(200, link(odd.ID))
		for _, query := range []string{"sls=ap", "until=1h", "since=2999-01-01T00:00:00%2B01:00", "search=" + theirs.ID, "minion=web2&minion_status=failed"} {
			r.try("web", route+query, "").want(200).without(link(passed.ID), link(failed.ID), link(odd.ID), link(theirs.ID))
		}
	}
	r.try("auditor", "GET /?caller=web&limit=1&sls=app", "").want(200, `href="./?caller=web&amp;cursor=3&amp;limit=1&amp;sls=app"`, "the caller is “web”")
}

func TestABadFilterIsNamed(t *testing.T) {
	r := newRig(t)
	id := r.start("web", "passed").ID
	for query, want := range map[string]string{
		"status=faild": "did you mean", "minion_status=silent": "no_return", "sls=app[": "is not closed",
		"since=7": "such as 24h", "since=-1h": "such as 24h", "until=2026-02-30": "such as 24h", "until=0001-01-01T00:00:00Z": "such as 24h",
		"since=2026-03-04T12:00:00+01:00": "write %2B", "until=7d&since=1d": "later than since", "search=" + strings.Repeat("x", 1025): "1024 bytes",
	} {
		field, _, _ := strings.Cut(query, "=")
		r.try("web", "GET /v1/runs?"+query, "", asBrowser).want(400, `"field":"`+field+`"`, want)
		r.try("web", "GET /?"+query, "").want(400, `"field":"`+field+`"`)
		r.try("web", "GET /?"+query, "", asBrowser).want(400, `aria-describedby="`+field+`-problem"`, want).without(id, "No runs yet")
	}
	r.try("web", "GET /?since=x&until=y", "", asBrowser).want(400, `id="since-problem"`, `id="until-problem"`)
}

func TestMoments(t *testing.T) {
	now := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"90m": "2026-03-04 10:30:00", " 24h ": "2026-03-03 12:00:00", "7d": "2026-02-25 12:00:00",
		"2026-03-01": "2026-03-01 00:00:00", "2026-03-01T08:00:00+02:00": "2026-03-01 06:00:00",
	} {
		if got, _, err := parseMoment(text, now); err != nil || got.UTC().Format(time.DateTime) != want {
			t.Errorf("%q: got %s, %v, want %s", text, got, err, want)
		}
	}
}
