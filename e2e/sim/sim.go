// Package sim imitates salt-api's rest_cherrypy, for fleets too large and
// faults too many for the lab. It replays returns recorded from the lab.
//
// Its minions are web1..webN. They run state.apply and state.sls (whatever the sls),
// test.ping, saltutil.find_job, saltutil.term_job and state.soft_kill, targeted
// by glob or list. Its runners are state.orchestrate (whatever the sls),
// state.soft_kill, jobs.list_job, jobs.list_jobs, jobs.lookup_jid, jobs.master and
// fileserver.envs. It takes the lab's login. Its minions also run a scheduled highstate, when told to.
package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/saltproof/saltproof/e2e/lab"
)

const token = "0123456789abcdef0123456789abcdef01234567"

// Options describe the fleet and its faults.
type Options struct {
	Minions int           // Default 2.
	States  int           // In each return. Default 2.
	Delay   time.Duration // From a publish to its returns.
	Hold    bool          // State runs go on until they are released.
	Noise   int           // Other people's events per second.
	Seed    uint64
	Faults  Faults

	Dead        int // So many minions, from web1 on, answer nothing.
	CutAtReturn int // The streams break once, at the state return with this number.
	ErrorLines  int // A failed state prints so many more lines, of words that differ by minion.

	Steps        int // Of an orchestration. Each is a salt.state on all minions. Default 1.
	MaxEventSize int // The master's max_event_size. Default 1 MiB, as in Salt.
}

// Faults are chances from 0 to 1. A minion's fate depends only on the seed and
// the job's tag (without one, its place in the order of publishes); which
// events the other faults hit also depends on timing.
type Faults struct {
	DropEvent   float64 // An event of a job never reaches the streams.
	CutStream   float64 // The streams break instead of carrying such an event.
	FailPublish float64 // A state run starts, but its publish is answered with 500.
	Silent      float64 // A minion loses a state run and never returns it.
	Failing     float64 // A minion fails a state.
}

// Stats is what the simulator has seen, and what truly happened.
type Stats struct {
	Logins, Probes, CacheCalls int
	CacheRows                  int // The returns that the job cache has sent.
	Orchestrations             int // Started.
	Streams                    int // Open now.
	Returns                    int // Of state runs, the scheduled ones too.
	Scheduled                  int // Returns of scheduled runs, which are not among the Jobs.
	LastScheduled              time.Time
	Jobs                       []JobStats
}

// JobStats describes one state run, which may be a step of an orchestration.
type JobStats struct {
	JID        string
	Tag        string // pillar.tag, by which a caller recognises its run under any jid.
	Publishes  int    // Under this jid.
	Minions    []string
	Running    int       // Minions still at work.
	Passed     bool      // Every minion returned every state as a success.
	LastReturn time.Time // When the last minion returned; it may wait behind other events.
}

// Publishes counts the publishes with a pillar tag, under any jid.
func (s Stats) Publishes(tag string) (count int) {
	for _, job := range s.Jobs {
		if job.Tag == tag {
			count += job.Publishes
		}
	}
	return count
}

// Server is the simulator. Besides salt-api's routes it has GET /sim/stats,
// POST /sim/release?job=JID_OR_TAG and POST /sim/schedule, which takes a Wave.
type Server struct {
	http.Handler
	opts           Options
	minions        []string
	known          map[string]bool
	dead           map[string]bool
	returns        map[fate]template
	trimmedReturns map[fate]template // As they are in an event over max_event_size.

	mu             sync.Mutex
	random         *rand.Rand
	stats          Stats
	jobs           []*job
	otherJobs      []*job // Scheduled runs and listings of keys, which the job cache has too.
	byJID          map[string]*job
	streams        map[*stream]bool
	orchestrations []*orchestration
	clock          time.Time
}

// New returns a simulator, whose noise lasts until ctx ends.
func New(ctx context.Context, opts Options) *Server {
	if opts.Minions < 1 {
		opts.Minions = 2
	}
	if opts.States < 1 {
		opts.States = 2
	}
	opts.Steps, opts.MaxEventSize = max(opts.Steps, 1), cmp.Or(opts.MaxEventSize, 1<<20)
	s := &Server{
		opts: opts, known: map[string]bool{}, dead: map[string]bool{}, byJID: map[string]*job{}, streams: map[*stream]bool{},
		returns: templates(opts.States, errorOutput(opts.ErrorLines)), random: rand.New(rand.NewPCG(opts.Seed, 0)), clock: time.Now(),
	}
	if s.trimmedReturns = s.returns; s.isLong(opts.ErrorLines * errorLineSize) {
		s.trimmedReturns = templates(opts.States, trimmed)
	}
	for n := range opts.Minions {
		id := "web" + strconv.Itoa(n+1)
		s.minions, s.known[id], s.dead[id] = append(s.minions, id), true, n < opts.Dead
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, object{"return": "Welcome", "clients": []string{"local_async", "runner", "runner_async"}})
	})
	mux.HandleFunc("POST /login", s.login)
	mux.HandleFunc("POST /{$}", loggedIn(s.command))
	mux.HandleFunc("GET /events", loggedIn(s.events))
	mux.HandleFunc("GET /jobs/{jid}", loggedIn(func(w http.ResponseWriter, r *http.Request) {
		s.runner(w, lowstate{Client: "runner", Fun: "jobs.list_job", Arg: []any{r.PathValue("jid")}}, `{"return": [{}], "info": [`)
	}))
	mux.HandleFunc("GET /sim/stats", func(w http.ResponseWriter, _ *http.Request) { reply(w, s.Stats()) })
	mux.HandleFunc("POST /sim/release", func(w http.ResponseWriter, r *http.Request) { reply(w, s.Release(r.FormValue("job"))) })
	mux.HandleFunc("POST /sim/schedule", s.startWave)
	s.Handler = mux
	if opts.Noise > 0 {
		go s.makeNoise(ctx)
	}
	return s
}

// Stats returns a snapshot.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Streams, stats.Orchestrations = len(s.streams), len(s.orchestrations)
	for _, j := range s.jobs {
		stats.Jobs = append(stats.Jobs, j.stats())
	}
	return stats
}

// Release lets the running jobs with this jid or tag return, or all of them if
// it is empty, and says how many there were.
func (s *Server) Release(which string) (released int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if len(j.running) > 0 && (which == "" || which == j.jid || which == j.tag) {
			s.finish(j)
			released++
		}
	}
	return released
}

func (s *Server) login(w http.ResponseWriter, r *http.Request) {
	var given struct{ Username, Password, Eauth string }
	if json.NewDecoder(r.Body).Decode(&given) != nil || given.Username != lab.Username || given.Password != lab.Password || given.Eauth != lab.Eauth {
		refuse(w, http.StatusUnauthorized, "Could not authenticate using provided credentials")
		return
	}
	s.mu.Lock()
	s.stats.Logins++
	s.mu.Unlock()
	now := time.Now()
	reply(w, object{"return": []object{{
		"token": token, "start": now.Unix(), "expire": now.Add(12 * time.Hour).Unix(),
		"user": given.Username, "eauth": given.Eauth, "perms": []string{".*", "@events", "@jobs", "@runner"},
	}}})
}

func loggedIn(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Auth-Token") != token {
			refuse(w, http.StatusUnauthorized, "No permission -- see authorization schemes")
			return
		}
		next(w, r)
	}
}

type object = map[string]any

func reply(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(marshal(body))
}

func refuse(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Content-Type", "text/html;charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write([]byte("<html><body><h2>" + http.StatusText(status) + "</h2><p>" + why + "</p></body></html>"))
}

// marshal is for values built here or just decoded from JSON, which cannot fail.
func marshal(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
