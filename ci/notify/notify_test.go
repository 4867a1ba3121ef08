package notify

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// service is a store and a notifier. When the test ends, it looks for the webhook's secret in
// every file: the log and the database.
type service struct {
	*Notifier
	t       *testing.T
	dir     string
	metrics *prometheus.Registry
}

const (
	site      = "https://saltproof.example.com"
	signature = "?sig=SIGNED"
)

func newService(t *testing.T, database string, webhooks ...Webhook) *service {
	return newServiceWith(t, database, Config{Webhooks: webhooks})
}

func newServiceWith(t *testing.T, database string, config Config) *service {
	s := &service{t: t, dir: t.TempDir(), metrics: prometheus.NewRegistry()}
	if database == "" {
		database = filepath.Join(s.dir, "runs.db")
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	check(t, err)
	runs, err := store.Open(t.Context(), store.Config{Database: database})
	check(t, err)
	config.Store, config.Log, config.Metrics = runs, slog.New(slog.NewTextHandler(log, nil)), s.metrics
	config.Page = func(run ci.Run) string { return site + "/runs/" + run.ID }
	config.Link = func(run ci.Run) string { return site + "/runs/" + run.ID + signature }
	config.FleetPage = site + "/fleet"
	s.Notifier, err = New(config)
	check(t, err)
	s.pace = 5 * time.Millisecond
	t.Cleanup(func() {
		check(t, runs.Close())
		check(t, log.Close())
		files, err := os.ReadDir(s.dir)
		check(t, err)
		for _, file := range files {
			if content := s.file(file.Name()); strings.Contains(content, secret) || strings.Contains(content, signingSecret[6:]) {
				t.Errorf("the webhook's secret is in %s", file.Name())
			}
		}
	})
	return s
}

func (s *service) file(name string) string {
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	check(s.t, err)
	return string(content)
}

// execute changes the SQLite database behind the store's back.
func (s *service) execute(statement string, args ...any) {
	db, err := sql.Open("sqlite", filepath.Join(s.dir, "runs.db")+"?_pragma=busy_timeout(60000)")
	check(s.t, err)
	defer db.Close()
	_, err = db.Exec(statement, args...)
	check(s.t, err)
}

func (s *service) serve() (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { s.Serve(ctx) })
	stop = func() { cancel(); serving.Wait() }
	s.t.Cleanup(stop)
	return stop
}

// finish stores a verdict as the runner does, and gives the run's id.
func (s *service) finish(name string, failures int, changes ...func(*ci.Run)) string {
	run, results := deployment(name, failures, 0)
	run.ID = uuid.Must(uuid.NewV7()).String()
	for _, change := range changes {
		change(&run)
	}
	queued := run
	queued.Outcome = ci.Outcome{Status: ci.Queued}
	_, lease, _, err := s.store.Create(s.t.Context(), store.New{Run: queued})
	check(s.t, err)
	check(s.t, s.store.Save(s.t.Context(), lease, store.Update{Run: &run, Results: results, Notify: s.Destinations(run)}))
	return run.ID
}

// counted waits for the counts of dropped, retried and sent messages of the only destination, which
// every metric must agree on.
func (s *service) counted(want ...float64) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("the counts are ", want), func() bool {
		families, err := s.metrics.Gather()
		check(s.t, err)
		var got []float64
		for _, family := range families {
			for _, metric := range family.Metric {
				got = append(got, metric.Counter.GetValue())
			}
		}
		return len(families) > 0 && slices.Equal(got, slices.Repeat(want, len(families)))
	})
}

// heard waits until a stand-in has accepted messages about exactly these runs, in this order.
func heard(t *testing.T, to *standIn, ids ...string) []string {
	t.Helper()
	eventually(t, "the messages have come", func() bool { return len(to.messages()) >= len(ids) })
	messages := to.messages()
	if !slices.EqualFunc(messages, ids, strings.Contains) {
		t.Fatalf("want messages about %v, got:\n%s", ids, strings.Join(messages, "\n\n"))
	}
	return messages
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestOnlyFailuresAndRecoveriesAreTold(t *testing.T) {
	slack := newSlack(t)
	s := newService(t, "", Webhook{Name: "ops", URL: slack.URL})
	s.serve()
	dry := func(run *ci.Run) { run.Request.Test = true }

	s.finish("deploy", 0)
	failure := s.finish("deploy", 2)
	s.finish("deploy", 0, dry)
	s.finish("deploy", 0, func(run *ci.Run) { run.Caller = "db-team" })
	s.finish("another", 0)
	recovery := s.finish("deploy", 0)
	dryFailure := s.finish("deploy", 1, dry)
	s.finish("deploy", 0)
	dryRecovery := s.finish("deploy", 0, dry)
	unnamed := s.finish("", 1)
	s.finish("", 0)
	canceled := s.finish("deploy", 0, func(run *ci.Run) { run.End(ci.Canceled, ci.CodeCanceled.Because("web-team canceled it")) })

	messages := heard(t, slack, failure, recovery, dryFailure, dryRecovery, unnamed, canceled)
	contains(t, messages[0], "FAILED deploy", "`web001` `web002`", "ERROR: column sku exists", "jobs/81|CI job>", "|Report>")
	contains(t, messages[1], "Recovered")
	contains(t, messages[5], "CANCELED", "web-team canceled it")
	s.counted(0, 0, 6)
	families, err := s.metrics.Gather()
	check(t, err)
	contains(t, fmt.Sprint(families), "saltproof_slack_messages_total", "saltproof_notifications_total")
}

func TestRouting(t *testing.T) {
	const url = "http://127.0.0.1/hook"
	n, err := New(Config{Webhooks: []Webhook{{"all", url, nil}, {"web", url, []string{"web-*", "shop*"}}, {"db", url, []string{"db"}}}})
	check(t, err)
	for name, want := range map[string][]string{"web-eu": {"all", "web"}, "shop/cart": {"all", "web"}, "db": {"all", "db"}, "db2": {"all"}, "": {"all"}} {
		run, _ := deployment(name, 1, 0)
		equal(t, n.Destinations(run), want)
	}
}

func TestBadWebhooksAreRefused(t *testing.T) {
	const url = "http://127.0.0.1/" + secret
	for want, webhook := range map[string]Webhook{
		"give it a short name":  {"", url, nil},
		"its secret URL":        {url, url, nil},
		`"ops" is taken`:        {"ops", url, nil},
		"not an http:// or":     {"web", "ftp://127.0.0.1/" + secret, nil},
		"copy it from Slack":    {"web", url + "\n", nil},
		`"web-[" in the runs o`: {"web", url, []string{"web-["}},
	} {
		_, err := New(Config{Webhooks: []Webhook{{"ops", url, nil}, webhook}})
		contains(t, fmt.Sprint(err), "webhook 2", want)
		equal(t, strings.Contains(err.Error(), secret), false)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"30": 30 * time.Second, "": 0, "-5": 0, "soon": 0, "99999999999999999999": time.Hour,
		now.Add(time.Minute).Format(http.TimeFormat): time.Minute, now.Add(-time.Minute).Format(http.TimeFormat): 0,
	} {
		equal(t, retryAfter(header, now), want)
	}
}
