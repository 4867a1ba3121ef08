package sim

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/saltproof/saltproof/e2e/lab"
)

// fate is how a state run ends on one minion.
type fate int

const (
	passes fate = iota
	fails
	softKilled
	silent
)

// job is a state run. Its returns are not kept: each is rendered when it is read.
type job struct {
	jid, tag   string
	low        lowstate
	args       json.RawMessage
	minions    []string
	fates      map[string]fate // Absent for a minion that passes.
	running    map[string]bool
	returned   []string
	publishes  int
	lastReturn time.Time
}

func (j *job) stats() JobStats {
	return JobStats{
		JID: j.jid, Tag: j.tag, Publishes: j.publishes, Minions: j.minions, Running: len(j.running),
		Passed: len(j.running) == 0 && len(j.fates) == 0, LastReturn: j.lastReturn,
	}
}

func (s *Server) start(low lowstate, minions []string) {
	// Minions ignore a jid that they have just run.
	if j := s.byJID[low.JID]; j != nil {
		j.publishes++
		return
	}
	j := &job{jid: low.JID, low: low, args: marshal(low.args()), minions: minions, publishes: 1, fates: map[string]fate{}, running: map[string]bool{}}
	if pillar, ok := low.Kwarg["pillar"].(object); ok && pillar["tag"] != nil {
		j.tag = fmt.Sprint(pillar["tag"])
	}
	random := rand.New(rand.NewPCG(s.opts.Seed, hash(cmp.Or(j.tag, strconv.Itoa(len(s.jobs))))))
	for _, id := range minions {
		if random.Float64() < s.opts.Faults.Silent || s.dead[id] {
			j.fates[id] = silent
			continue
		}
		if random.Float64() < s.opts.Faults.Failing {
			j.fates[id] = fails
		}
		j.running[id] = true
	}
	s.jobs, s.byJID[j.jid] = append(s.jobs, j), j
	if !s.opts.Hold {
		time.AfterFunc(s.opts.Delay, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.finish(j)
		})
	}
}

func (s *Server) finish(j *job) {
	for _, id := range j.minions {
		if j.running[id] {
			s.finishOn(j, id)
		}
	}
}

func (s *Server) finishOn(j *job, id string) {
	delete(j.running, id)
	j.returned, j.lastReturn = append(j.returned, id), time.Now()
	if s.returned++; s.returned == s.opts.CutAtReturn {
		s.cutStreams()
	}
	recorded := s.returns[j.fates[id]]
	s.fire(func(out []byte) []byte {
		out = fmt.Appendf(out, "tag: salt/job/%s/ret/%s\ndata: ", j.jid, id)
		return append(recorded.event.render(out, j, id), "\n\n"...)
	})
}

// replyWithJob writes the job cache's entry between prefix and suffix.
func (s *Server) replyWithJob(w http.ResponseWriter, jid, prefix, suffix string) {
	info := object{
		"jid": jid, "Function": "unknown-function", "Arguments": []any{}, "Target": "unknown-target", "Target-type": "", "User": "root",
		"Error": "Cannot contact returner or no job with this jid",
	}
	var returned []string
	var fates map[string]fate
	s.mu.Lock()
	s.stats.CacheCalls++
	j := s.byJID[jid]
	if j != nil {
		info = object{"jid": jid, "Function": j.low.Fun, "Arguments": j.args, "Target": j.low.Tgt, "Target-type": j.low.TgtType, "User": lab.Username, "Minions": j.minions}
		returned, fates = j.returned, maps.Clone(j.fates)
		s.stats.CacheRows += len(returned)
	}
	s.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriter(w)
	head := marshal(info)
	fmt.Fprintf(out, `%s%s, "Result": {`, prefix, head[:len(head)-1])
	var row []byte
	for n, id := range returned {
		if row = row[:0]; n > 0 {
			row = append(row, ", "...)
		}
		if _, err := out.Write(s.returns[fates[id]].cached.render(row, j, id)); err != nil {
			return
		}
	}
	fmt.Fprint(out, "}}", suffix)
	_ = out.Flush() // A failure means that the caller has gone.
}

// notReturned is what jobs.lookup_jid gives with returned=False and missing=True.
func (s *Server) notReturned(jid string) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.CacheCalls++
	missing := object{}
	if j := s.byJID[jid]; j != nil {
		for _, id := range j.minions {
			missing[id] = "Minion did not return"
		}
		for _, id := range j.returned {
			delete(missing, id)
		}
	}
	return missing
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}
