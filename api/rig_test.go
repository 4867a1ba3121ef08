package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/saltproof/saltproof"
	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/e2e/contract"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errAway = errors.New("dial tcp db.internal:5432: connection refused")

// shakyStore is a real store that can be made to fail.
type shakyStore struct {
	*store.Store
	away          atomic.Bool
	resultsBefore atomic.Int64 // if set, Results fails after this many
	peeks, gets   atomic.Int64
	walks         atomic.Int64 // readings of the results
	failure       sync.RWMutex // while it is locked, Results waits before it fails
	afterGet      sync.RWMutex // while it is locked, Get waits with what it has read
}

func (s *shakyStore) or(err error) error {
	if s.away.Load() {
		return errAway
	}
	return err
}

func (s *shakyStore) Ping(ctx context.Context) error { return s.or(s.Store.Ping(ctx)) }

func (s *shakyStore) Peek(ctx context.Context, id string) (string, ci.Status, error) {
	defer s.peeks.Add(1)
	caller, status, err := s.Store.Peek(ctx, id)
	return caller, status, s.or(err)
}

func (s *shakyStore) Get(ctx context.Context, id string) (ci.Run, error) {
	run, err := s.Store.Get(ctx, id)
	s.gets.Add(1)
	s.afterGet.RLock()
	defer s.afterGet.RUnlock()
	return run, s.or(err)
}

func (s *shakyStore) List(ctx context.Context, filter store.Filter) ([]ci.Run, string, error) {
	runs, next, err := s.Store.List(ctx, filter)
	return runs, next, s.or(err)
}

func (s *shakyStore) HasKey(ctx context.Context, caller, key string) (bool, error) {
	known, err := s.Store.HasKey(ctx, caller, key)
	return known, s.or(err)
}

func (s *shakyStore) Results(ctx context.Context, id, minion string) ci.Results {
	return func(detailed func(ci.Result) bool) iter.Seq2[ci.Result, error] {
		return func(yield func(ci.Result, error) bool) {
			s.walks.Add(1)
			n := int64(0)
			for r, err := range s.Store.Results(ctx, id, minion)(detailed) {
				if n++; n == s.resultsBefore.Load() {
					s.failure.RLock()
					err = errAway
					s.failure.RUnlock()
				}
				if !yield(r, err) || err != nil {
					return
				}
			}
		}
	}
}

// rig is a server on loopback over a real SQLite store. It plays the runner's part itself: a
// run named after a final status ends so at once, and any other waits for finish.
type rig struct {
	t        *testing.T
	url      string
	server   *Server
	store    *shakyStore
	contract *contract.Contract
	client   *http.Client
	tokens   map[string]string // by caller
	stop     func()
	saltAway atomic.Bool

	mu          sync.Mutex
	log         bytes.Buffer
	submissions []runner.Submission
	pinged      []string
	leases      map[string]store.Lease
	aroundStore func(create func() error) error
}

func newRig(t *testing.T, options ...func(*Config, *store.Config)) *rig {
	t.Parallel()
	r := &rig{t: t, contract: contract.Load(t), tokens: map[string]string{"admin": "root-token"}, leases: map[string]store.Lease{}}
	r.aroundStore = func(create func() error) error { return create() }
	state := []ci.Kind{ci.KindState}
	var callers []auth.Caller
	for name, allow := range map[string]auth.Allow{
		"web":     {Kinds: state, SLS: []string{"app"}, Minions: []string{"web*"}},
		"db":      {Kinds: state, SLS: []string{"app"}, Minions: []string{"*"}},
		"web-ops": {Dismiss: true, Minions: []string{"web*"}},
		"nobody":  {},
		"auditor": {SeeAllRuns: true},
		"lead":    {Approve: true, Kinds: state, SLS: []string{"app"}, Minions: []string{"*"}},
		"junior":  {NeedsApproval: true, Refresh: true, Kinds: state, SLS: []string{"app"}, Minions: []string{"*"}},
	} {
		token, hash := auth.NewToken()
		r.tokens[name], callers = token, append(callers, auth.Caller{Name: name, TokenSHA256: auth.Values{hash}, Allow: allow})
	}
	authority, err := auth.New(auth.Config{Token: r.tokens["admin"], Callers: callers, Key: []byte("key")})
	r.must(err)
	config := Config{Runner: r, Auth: authority, OpenAPI: saltproof.OpenAPI, Log: slog.New(slog.NewJSONHandler(r, nil))}
	storeConfig := store.Config{Database: filepath.Join(t.TempDir(), "runs.db"), Lease: time.Hour, Log: slog.New(slog.DiscardHandler)}
	for _, option := range options {
		option(&config, &storeConfig)
	}
	real, err := store.Open(t.Context(), storeConfig)
	r.must(err)
	r.store = &shakyStore{Store: real}
	config.Store = r.store
	r.server = New(config)
	// A page with an id of any text in its path, to show that nothing depends on a list of paths.
	r.server.echo.GET("/any/:name", r.server.listPage, r.server.requireReader, params("status"))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- r.server.Serve(ctx, listener, nil) }()
	r.url = "http://" + listener.Addr().String()
	r.client = &http.Client{
		Timeout:       2 * time.Minute,
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	r.stop = sync.OnceFunc(func() { cancel(); r.must(<-served) })
	t.Cleanup(func() { r.stop(); r.must(real.Close()) })
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func locked[T any](r *rig, read func() T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return read()
}

func (r *rig) logged() string { return locked(r, r.log.String) }

func (r *rig) submitted() []runner.Submission {
	return locked(r, func() []runner.Submission { return slices.Clone(r.submissions) })
}

func (r *rig) eventually(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// followed waits until n requests follow one run, and gives its id.
func (r *rig) followed(n int) (id string) {
	r.t.Helper()
	r.eventually("requests follow the run", func() bool {
		ends, waiting := usersOf(&r.server.feeds.ends)
		progress, streaming := usersOf(&r.server.feeds.progress)
		id = cmp.Or(ends, progress.run)
		return waiting+streaming == n
	})
	return id
}

// usersOf counts the users of all keys, and gives one of the keys.
func usersOf[K comparable, V any](s *shared[K, V]) (key K, users int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, entry := range s.byKey {
		key, users = k, users+entry.users
	}
	return key, users
}

func (r *rig) Submit(ctx context.Context, s runner.Submission) (run ci.Run, joined bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.submissions = append(r.submissions, s)
	fingerprint, _ := json.Marshal(s.Request)
	run = ci.Run{ID: uuid.Must(uuid.NewV7()).String(), Caller: s.Caller, Request: s.Request, CreatedAt: time.Now()}
	run.Status, run.PassedEarlier, run.Push, run.Warnings = ci.Running, s.PassedEarlier, s.Push, s.Warnings
	if s.NeedsApproval || s.Request.Approval != "" {
		run.AwaitingApproval, run.Approvals = true, []ci.Approval{{Point: cmp.Or(s.Request.Approval, ci.ApproveStart), Until: time.Now().Add(time.Hour)}}
	}
	err = r.aroundStore(func() (err error) {
		var lease store.Lease
		run, lease, joined, err = r.store.Create(ctx, store.New{Run: run, Key: s.IdempotencyKey, Fingerprint: string(fingerprint)})
		if err != nil || joined {
			return err
		}
		r.leases[run.ID] = lease
		if status := ci.Status(s.Request.Name); slices.Contains(runStatuses[2:], s.Request.Name) {
			return r.store.Save(ctx, lease, ending(run, status))
		}
		return nil
	})
	return run, joined, err
}

func ending(run ci.Run, status ci.Status) store.Update {
	minion := ci.Minion{ID: "web1", Status: ci.Passed, Counts: ci.Counts{States: 1, Passed: 1}}
	run.End(status, nil)
	if status != ci.Passed {
		minion.Status, minion.Reason = ci.Failed, ci.CodeStateFailed.Because("it broke")
		run.Reason = ci.CodeMinionsFailed.Because("1 failed")
	}
	run.Minions, run.FinishedAt = []ci.Minion{minion}, time.Now()
	run.Summary = ci.Summarize(run.Minions)
	return store.Update{
		Run:     &run,
		Results: []ci.Result{{Minion: minion, Detail: ci.Detail{States: []ci.State{{ID: "unpack", Function: "cmd.run", Status: minion.Status}}}}},
		Events:  []ci.Event{{At: time.Now(), Type: "run", Status: status}},
	}
}

func (r *rig) save(id string, update store.Update) {
	r.t.Helper()
	r.must(r.store.Save(r.t.Context(), locked(r, func() store.Lease { return r.leases[id] }), update))
}

func (r *rig) finish(id string, status ci.Status) {
	r.t.Helper()
	run, err := r.store.Store.Get(r.t.Context(), id)
	r.must(err)
	r.save(id, ending(run, status))
}

func (r *rig) Resolve(ctx context.Context, req ci.Request) ([]string, error) {
	return slices.DeleteFunc([]string{"db1", "web1", "web2"}, func(id string) bool {
		return !ci.Matches(strings.Split(req.Target, ","), id)
	}), r.Ready(ctx)
}

func (r *rig) Ping(ctx context.Context, req ci.Request) (up, down []string, err error) {
	up, err = r.Resolve(ctx, req)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pinged = append(r.pinged, up...)
	return up, nil, err
}

func (r *rig) Ready(context.Context) error {
	if r.saltAway.Load() {
		return errors.New("salt.internal:8000 refuses connections")
	}
	return nil
}

// try makes a request such as "GET /v1/runs" as a named caller, or with any other token.
func (r *rig) try(caller, line, body string, headers ...string) answer {
	method, target, _ := strings.Cut(line, " ")
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url+strings.TrimPrefix(target, r.url), strings.NewReader(body))
	if err != nil {
		return answer{err: err}
	}
	if token, named := r.tokens[caller]; named {
		caller = token
	}
	if caller != "" {
		req.Header.Set("Authorization", "Bearer "+caller)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		req.Header.Add(name, strings.TrimSpace(value))
	}
	response, err := r.client.Do(req)
	if err != nil {
		return answer{t: r.t, line: line, err: err}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	first, _, _ := strings.Cut(strings.TrimPrefix(req.URL.Path, "/"), "/")
	if err == nil && slices.Contains(forPrograms, first) && !bytes.Contains(data, []byte(`"code":"no_route"`)) {
		if err := r.contract.Check(method, req.URL.Path, response.StatusCode, response.Header, data); err != nil {
			r.t.Error(err)
		}
	}
	return answer{r.t, line, response.StatusCode, response.Header, string(data), err}
}

func (r *rig) background(caller, line, body string, headers ...string) <-chan answer {
	answered := make(chan answer, 1)
	go func() { answered <- r.try(caller, line, body, headers...) }()
	return answered
}

// start begins a run, and does not wait for it.
func (r *rig) start(caller, name string, headers ...string) ci.Run {
	r.t.Helper()
	return r.try(caller, "POST /v1/runs", named(name), append(headers, "Prefer: respond-async")...).want(202).run()
}

func named(name string) string { return `{"target": "web*", "sls": "app", "name": "` + name + `"}` }

type answer struct {
	t      *testing.T
	line   string
	status int
	header http.Header
	body   string
	err    error
}

func (a answer) want(status int, fragments ...string) answer {
	a.t.Helper()
	if a.err != nil || a.status != status || slices.ContainsFunc(fragments, func(f string) bool { return !strings.Contains(a.body, f) }) {
		a.t.Fatalf("%s: got %d %.2000s (%v)\nwant %d with %q", a.line, a.status, a.body, a.err, status, fragments)
	}
	return a
}

func (a answer) without(fragments ...string) answer {
	a.t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(a.body, fragment) {
			a.t.Errorf("%s shows %q: %.2000s", a.line, fragment, a.body)
		}
	}
	return a
}

func (a answer) dropped() {
	a.t.Helper()
	if timeout, ok := errors.AsType[net.Error](a.err); a.err == nil || ok && timeout.Timeout() {
		a.t.Fatalf("%s: got %d %.200s (%v), want a broken connection", a.line, a.status, a.body, a.err)
	}
}

func (a answer) run() (run ci.Run) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), &run); err != nil {
		a.t.Fatal(err)
	}
	return run
}
