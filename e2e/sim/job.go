package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"time"
)

// fate is how a state run ends on one minion.
type fate int

const (
	passes fate = iota
	fails
	softKilled
	silent
	passesOnSchedule
	failsOnSchedule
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
	ended      func() // Nil unless it is a step's.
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
	if !s.opts.Hold || len(j.running) == 0 {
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
	j.noteEnd()
}

func (s *Server) finishOn(j *job, id string) {
	delete(j.running, id)
	j.returned, j.lastReturn = append(j.returned, id), time.Now()
	if s.stats.Returns++; s.stats.Returns == s.opts.CutAtReturn {
		s.cutStreams()
	}
	fate := j.fates[id]
	s.fire(s.returnsIn(s.returns[fate].size)[fate].returnEvent(j, id, s.now()))
	j.noteEnd()
}

// noteEnd lets the job's orchestration go on, once no minion is at work.
func (j *job) noteEnd() {
	if ended := j.ended; ended != nil && len(j.running) == 0 {
		j.ended = nil
		ended()
	}
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}
