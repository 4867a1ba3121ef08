package runner

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// The model of a Salt master and its minions. Its shapes are those of e2e/recorded.

const (
	simSyndic  = "east"
	syndicHop  = 500 * time.Millisecond
	twinDelay  = 5 * time.Millisecond
	stampForm  = "2006-01-02T15:04:05.000000"
	minionsPID = 4242
)

// simJob is a job on minions, or a runner, as the job cache has it.
type simJob struct {
	jid, function      string
	target, targetType string
	args               []any
	minions            []string
	returns            object
	tag                string // which work it is; empty for a job that changes nothing
}

// outcome is what a piece of work has really done on a minion.
type outcome struct {
	executions int
	succeeded  bool
	otherCode  bool   // it began while the master did not serve the expected files
	jid        string // of the last
}

type simSalt struct {
	*world
	jobs     map[string]*simJob
	runners  map[string][]any // the arguments of those that are running
	softKill map[string]bool  // by orchestration_jid
	work     map[string]map[string]*outcome
	lastJID  time.Time
	syndic   bool
}

func newSimSalt(w *world) *simSalt {
	s := &simSalt{world: w, jobs: map[string]*simJob{}, runners: map[string][]any{}, softKill: map[string]bool{}, work: map[string]map[string]*outcome{}}
	for _, m := range w.Minions {
		m.running, m.ran, m.stopped = map[string]bool{}, map[string]bool{}, map[string]bool{}
		m.life = life{pid: 100, booted: time.Now().Add(-time.Hour)}
		s.syndic = s.syndic || m.BelowSyndic
	}
	return s
}

func (s *simSalt) newJID() string {
	s.lastJID = s.lastJID.Add(time.Microsecond)
	if now := time.Now().Truncate(time.Microsecond); now.After(s.lastJID) {
		s.lastJID = now
	}
	return strings.Replace(s.lastJID.UTC().Format("20060102150405.000000"), ".", "", 1)
}

func valueOf(v any) wire.Value {
	text, _ := json.Marshal(v)
	value, _ := wire.Parse(text)
	return value
}

func (s *simSalt) fire(tag string, data object, mayBeLost bool) {
	data["_stamp"] = time.Now().UTC().Format(stampForm)
	raw, _ := json.Marshal(object{"data": data})
	s.log("event", tag)
	for _, p := range s.processes {
		event := wire.NewEvent(tag, raw)
		if function, _ := data["fun"].(string); s.LargeReturns && event.Kind == wire.JobReturn && function == "state.apply" {
			event.Size = 1 << 20
		}
		p.stream.carry(event, mayBeLost)
	}
}

var otherCasePattern = regexp.MustCompile(`\(\?i:([^)]*)\)`)

// matches says whether a master lists a minion for a target, and whether the minion takes the job.
func matches(m *simMinion, target, targetType string) (listed, takes bool) {
	switch targetType {
	case "list":
		listed = slices.Contains(strings.Split(target, ","), m.ID)
		return listed, listed
	case "grain":
		return !m.Unlisted, !m.Stranger
	case "compound_pillar_exact":
		return true, false
	case "pcre": // only the survey's, whose look-ahead Go does not have
		for _, glob := range otherCasePattern.FindAllStringSubmatch(target, -1) {
			exact, anyCase := regexp.MustCompile("^"+glob[1]), regexp.MustCompile("(?i)^"+glob[1])
			listed = listed || anyCase.MatchString(m.ID) && !exact.MatchString(m.ID)
		}
		return listed, listed
	}
	return ci.Matches([]string{target}, m.ID), ci.Matches([]string{target}, strings.ToLower(m.ID)) && (!m.Stranger || m.ID == strings.ToLower(m.ID))
}

func (s *simSalt) publish(c saltclient.Command) ([]string, error) {
	job := &simJob{jid: c.JID, function: c.Function, target: c.Target, targetType: c.TargetType, args: slices.Clone(c.Args), returns: object{}}
	if c.List != nil {
		job.target, job.targetType = strings.Join(c.List, ","), "list"
	} else if c.TargetType == "" {
		job.targetType = "glob"
	}
	if len(c.Kwargs) > 0 {
		keywords := object{"__kwarg__": true}
		maps.Copy(keywords, c.Kwargs)
		job.args = append(job.args, keywords)
	}
	if pillar, _ := c.Kwargs["pillar"].(object); strings.HasPrefix(c.Function, "state.") && c.Kwargs != nil && c.Kwargs["test"] != true {
		if job.tag = fmt.Sprint(pillar["tag"]); pillar["for_wave"] == true {
			job.tag += " " + valueOf(pillar).Get("saltproof.wave").String()
		}
	} else if c.Function == "cmd.run" {
		job.tag = strings.TrimPrefix(fmt.Sprint(c.Kwargs["cmd"]), "tag=")
	}
	listed, below := []string{}, []string{}
	for _, m := range s.Minions {
		if yes, _ := matches(m, job.target, job.targetType); yes && m.BelowSyndic {
			below = append(below, m.ID)
		} else if yes {
			listed = append(listed, m.ID)
		}
	}
	if s.syndic && job.targetType == "compound_pillar_exact" {
		listed = append(listed, simSyndic)
	}
	if len(listed) == 0 && !s.syndic {
		return nil, saltclient.ErrNoMatch
	}
	job.minions, s.jobs[job.jid] = slices.Clone(listed), job
	s.checkPublish(job, slices.Concat(listed, below))
	announcement := func(minions []string) object {
		return object{"jid": job.jid, "fun": job.function, "arg": job.args, "tgt": job.target, "tgt_type": job.targetType, "minions": s.shownList(job, minions), "user": "ci"}
	}
	s.fire("salt/job/"+job.jid+"/new", announcement(listed), job.tag != "" && len(s.Steps) == 0)
	if len(below) > 0 && !s.SyndicDown {
		s.after(syndicHop+s.SyndicLag, func() {
			job.minions = append(job.minions, below...)
			s.fire("syndic/"+simSyndic+"/salt/job/"+job.jid+"/new", announcement(below), false)
		})
	}
	for _, m := range s.Minions {
		if _, takes := matches(m, job.target, job.targetType); takes && !m.Down && !m.off && (!m.BelowSyndic || !s.SyndicDown) {
			delay := s.between(20*time.Millisecond, 40*time.Millisecond)
			if m.BelowSyndic {
				delay += syndicHop + s.SyndicLag
			}
			s.after(delay, func() { s.take(m, job, c.StartEvent) })
		}
	}
	return listed, nil
}

// answer fires a return, and then stores it.
func (s *simSalt) answer(m *simMinion, job *simJob, value any, retcode int) {
	data := object{"id": m.ID, "jid": job.jid, "fun": job.function, "fun_args": job.args, "return": value, "retcode": retcode, "success": retcode == 0}
	if m.Trimmed && job.tag != "" {
		data["return"] = "VALUE_TRIMMED"
	}
	if m.NotUTF8 && job.tag != "" {
		s.breakStreams(time.Millisecond)
	}
	if m.ID != s.Unheard || job.tag == "" {
		s.fire("salt/job/"+job.jid+"/ret/"+m.ID, data, job.tag != "")
	}
	s.after(time.Millisecond, func() {
		if job.returns[m.ID] == nil {
			job.returns[m.ID] = object{"return": value, "retcode": retcode, "success": retcode == 0}
		}
	})
}

// take is a minion's part of a job. A twin is a second machine that does the same.
func (s *simSalt) take(m *simMinion, job *simJob, startEvent bool) {
	if m.ran[job.jid] || m.off {
		return
	}
	m.ran[job.jid] = true
	each := func(act func()) {
		if act(); m.Twin {
			s.after(twinDelay, act)
		}
	}
	if startEvent && !m.BelowSyndic && !s.NoStartEvents {
		each(func() { s.fire("salt/job/"+job.jid+"/start/"+m.ID, object{"id": m.ID}, false) })
	}
	if job.function == "state.apply" || job.function == "state.sls" || job.function == "cmd.run" {
		s.runWork(m, job)
		return
	}
	delay := 10 * time.Millisecond
	switch job.function {
	case "saltutil.find_job":
		delay += m.ProbeDelay
	case "saltutil.refresh_pillar":
		delay, m.running[job.jid] = delay+m.RefreshTakes, true
	}
	s.after(delay, func() {
		if delete(m.running, job.jid); m.off {
			return
		}
		value, retcode := s.call(m, job)
		each(func() { s.answer(m, job, value, retcode) })
	})
}

// call runs a function that answers at once.
func (s *simSalt) call(m *simMinion, job *simJob) (value any, retcode int) {
	subject := valueOf(job.args).Get("0").String()
	switch job.function {
	case "test.ping", "saltutil.refresh_pillar":
		return true, 0
	case "saltutil.find_job":
		if m.Blackout && len(m.running) > 0 {
			return "ERROR executing 'saltutil.find_job': Minion in blackout mode.", 1
		} else if m.running[subject] {
			return object{"jid": subject, "pid": minionsPID}, 0
		}
		return object{}, 0
	case "grains.get":
		return m.pid, 0
	case "status.uptime":
		return object{"seconds": int(time.Since(m.booted).Seconds())}, 0
	case "saltutil.is_running":
		return slices.Sorted(maps.Keys(m.running)), 0
	case "state.soft_kill":
		m.stopped[subject] = true
		return nil, 0
	case "saltutil.term_job":
		delete(m.running, subject)
		return "Signal 15 sent to job " + subject, 0
	case "match.grain", "match.glob":
		return !m.Stranger, 0
	case "match.grain_pcre": // is the job's pid the daemon's?
		return false, 0
	case "sys.argspec":
		return object{subject: object{"args": []string{"cmd", "cwd"}}}, 0
	}
	s.violate("the model has no function %s", job.function)
	return nil, 1
}

func (s *simSalt) outcomeOf(tag, id string) *outcome {
	if s.work[tag] == nil {
		s.work[tag] = map[string]*outcome{}
	}
	if s.work[tag][id] == nil {
		s.work[tag][id] = &outcome{}
	}
	return s.work[tag][id]
}

var busyReturn = []string{`The function "state.apply" is running as PID 7 and was started at 2000, Jan 01 00:00:00.000000 with jid 20000101000000000000`}

func (s *simSalt) runWork(m *simMinion, job *simJob) {
	states := job.function != "cmd.run"
	if states && (len(m.running) > 0 || s.elapsed() < m.BusyFor) {
		s.answer(m, job, busyReturn, 1)
		return
	}
	done := s.outcomeOf(job.tag, m.ID)
	s.checkExecution(m, job, done)
	done.executions, done.jid, done.otherCode = done.executions+1, job.jid, !s.servesExpected()
	m.running[job.jid] = true
	fails, lost, reboots := m.Fails, m.Restarts, m.Reboot != nil && job.tag == workTag
	if isHook(job.tag) {
		fails, lost = job.tag == beforeTag && m.FailsBefore || job.tag == afterTag && done.executions <= m.FailedChecks, false
	}
	s.tellProgress(m, job)
	s.after(m.Work, func() {
		killed := !m.running[job.jid]
		if delete(m.running, job.jid); killed || lost {
			return
		}
		cut := states && m.stopped[job.jid] // Salt leaves the last state out, and calls the rest a success
		done.succeeded = !fails && !cut && (!reboots || !m.Reboot.CutsWork)
		if reboots = reboots && !cut; reboots {
			if s.reboot(m); m.Reboot.LosesJob {
				return
			}
		}
		value, retcode := any("the password is hidden"), 0
		if states {
			results := stateResults(job.tag != "", cut, fails && !cut)
			s.addRebootStates(results, m, job, reboots)
			value = results
		}
		if fails && !cut {
			retcode = 2
		}
		s.answer(m, job, value, retcode)
	})
}

// tellProgress has a minion say that all its states have passed, whatever it goes on to return.
func (s *simSalt) tellProgress(m *simMinion, job *simJob) {
	if !valueOf(job.args).Get("0.state_events").Bool() {
		return
	}
	if len(job.minions) > 50 || m.BelowSyndic && job.targetType != "list" {
		s.violate("job %s asks for state events, and may reach over 50 minions", job.jid)
	}
	state := object{"__id__": "use " + simSecret, "__sls__": "app", "__run_num__": 1, "result": true}
	s.fire("salt/job/"+job.jid+"/prog/"+m.ID+"/1", object{"id": m.ID, "cmd": "_minion_event", "data": object{"ret": state, "len": 2}}, true)
}

func stateResults(changes, cut, fails bool) object {
	state := func(n int, result bool) object {
		entry := object{"result": result, "comment": "used " + simSecret, "changes": object{}, "__run_num__": n, "start_time": time.Now().UTC().Format("15:04:05.000000")}
		if changes {
			entry["changes"] = object{"done": true}
		}
		return entry
	}
	results := object{"test_|-first_|-first_|-nop": state(0, true)}
	if !cut {
		results["test_|-last_|-last_|-nop"] = state(1, !fails)
	}
	return results
}

func (s *simSalt) shownList(job *simJob, minions []string) any {
	if s.TrimmedLists && job.tag != "" {
		return "VALUE_TRIMMED"
	}
	return minions
}

// cached gives a job as jobs.list_job does.
func (s *simSalt) cached(jid string) object {
	job := s.jobs[jid]
	if job == nil {
		return object{"jid": jid, "Error": "Cannot contact returner or no job with this jid"}
	}
	args := job.args
	if s.CacheLosesArguments && len(job.returns) > 0 {
		args = nil
	}
	return object{
		"jid": jid, "Function": job.function, "Arguments": args, "Target": job.target, "Target-type": job.targetType,
		"User": "ci", "Minions": s.shownList(job, job.minions), "Result": job.returns,
	}
}
