package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/lab"
)

// lowstate is one command to salt-api.
type lowstate struct {
	Client, Fun, JID string
	Tgt              any
	TgtType          string `json:"tgt_type"`
	Arg              []any
	Kwarg            object
	FullReturn       bool `json:"full_return"`
	byStep           bool // An orchestration's step publishes it.
}

func (low lowstate) user() string {
	if low.byStep {
		return "root"
	}
	return lab.Username
}

// args spells the arguments as Salt's events do.
func (low lowstate) args() []any {
	args := append([]any{}, low.Arg...)
	if len(low.Kwarg) > 0 {
		keywords := object{"__kwarg__": true}
		maps.Copy(keywords, low.Kwarg)
		args = append(args, keywords)
	}
	return args
}

// listsKeys reports a target that the master matches as a glob, and for which no minion has a matcher.
func (low lowstate) listsKeys() bool { return low.TgtType == "compound_pillar_exact" }

// subject is the jid that a function such as saltutil.find_job asks about.
func (low lowstate) subject() string {
	if len(low.Arg) > 0 {
		return fmt.Sprint(low.Arg[0])
	}
	return fmt.Sprint(low.Kwarg["jid"])
}

func (s *Server) command(w http.ResponseWriter, r *http.Request) {
	var commands []lowstate
	if err := json.NewDecoder(r.Body).Decode(&commands); err != nil || len(commands) != 1 {
		refuse(w, http.StatusBadRequest, "The simulator takes a JSON list of one command.")
		return
	}
	switch low := commands[0]; low.Client {
	case "local_async":
		s.publish(w, low)
	case "runner", "runner_async":
		s.runner(w, low, `{"return": [`)
	default:
		refuse(w, http.StatusInternalServerError, "The simulator has no such client.")
	}
}

func (s *Server) publish(w http.ResponseWriter, low lowstate) {
	low.TgtType = cmp.Or(low.TgtType, "glob")
	if low.TgtType == "pcre" && strings.HasPrefix(fmt.Sprint(low.Tgt), "(?!)") { // the search for ids in another letter case
		reply(w, object{"return": []object{{}}})
		return
	}
	if low.TgtType != "glob" && low.TgtType != "list" && !low.listsKeys() {
		refuse(w, http.StatusBadRequest, "The simulator targets only by glob or list.")
		return
	}
	minions, missing := s.match(low)
	if len(minions) == 0 {
		reply(w, object{"return": []object{{}}})
		return
	}
	s.mu.Lock()
	jid, answered := s.deliver(low, minions, missing)
	s.mu.Unlock()
	if answered {
		reply(w, object{"return": []object{{"jid": jid, "minions": minions}}})
	} else {
		refuse(w, http.StatusInternalServerError, "An unexpected error occurred")
	}
}

func (s *Server) deliver(low lowstate, minions, missing []string) (jid string, answered bool) {
	if low.JID == "" {
		low.JID = s.newJID()
	}
	s.fire(s.plainEvent("salt/job/"+low.JID+"/new", object{
		"jid": low.JID, "tgt_type": low.TgtType, "tgt": low.Tgt, "user": low.user(),
		"fun": low.Fun, "arg": low.args(), "minions": minions, "missing": missing,
	}))
	if low.listsKeys() {
		s.otherJobs = append(s.otherJobs, &job{jid: low.JID, low: low, args: marshal(low.args())})
		return low.JID, true
	}
	switch low.Fun {
	case "state.apply", "state.sls":
		s.start(low, minions)
		return low.JID, !s.chance(s.opts.Faults.FailPublish)
	case "saltutil.find_job":
		s.stats.Probes++
	}
	for _, id := range minions {
		if s.dead[id] {
			continue
		}
		value, retcode := s.call(low, id)
		s.fire(s.plainEvent("salt/job/"+low.JID+"/ret/"+id, object{
			"cmd": "_return", "id": id, "jid": low.JID, "fun": low.Fun, "fun_args": low.args(),
			"return": value, "retcode": retcode, "success": retcode == 0,
		}))
	}
	return low.JID, true
}

// call runs a function that answers at once.
func (s *Server) call(low lowstate, id string) (value any, retcode int) {
	j := s.byJID[low.subject()]
	running := j != nil && j.running[id]
	switch low.Fun {
	case "test.ping":
		return true, 0
	case "saltutil.find_job":
		if !running {
			return object{}, 0
		}
		return object{"jid": j.jid, "fun": j.low.Fun, "arg": j.args, "tgt": j.low.Tgt, "tgt_type": j.low.TgtType, "pid": 4242}, 0
	case "saltutil.term_job":
		if !running {
			return "", 0
		}
		delete(j.running, id)
		j.fates[id] = silent
		j.noteEnd()
		return "Signal 15 sent to job " + j.jid + " at pid 4242", 0
	case "state.soft_kill":
		if running {
			j.fates[id] = softKilled
			s.finishOn(j, id)
		}
		return nil, 0
	}
	return "'" + low.Fun + "' is not available.", 254
}

func (s *Server) match(low lowstate) (minions, missing []string) {
	missing = []string{}
	if low.TgtType == "glob" || low.listsKeys() {
		target := ci.CompileGlobs([]string{fmt.Sprint(low.Tgt)})
		return slices.DeleteFunc(slices.Clone(s.minions), func(id string) bool { return !target.Match(id) }), missing
	}
	listed, _ := low.Tgt.([]any)
	if text, ok := low.Tgt.(string); ok {
		for id := range strings.SplitSeq(text, ",") {
			listed = append(listed, id)
		}
	}
	for _, item := range listed {
		if id := fmt.Sprint(item); s.known[id] {
			minions = append(minions, id)
		} else {
			missing = append(missing, id)
		}
	}
	return minions, missing
}

// now is the master's time, which is never the same twice.
func (s *Server) now() time.Time {
	s.clock = s.clock.Add(max(time.Since(s.clock), time.Microsecond))
	return s.clock
}

func (s *Server) newJID() string {
	return strings.Replace(s.now().UTC().Format("20060102150405.000000"), ".", "", 1)
}

func (s *Server) chance(p float64) bool { return p > 0 && s.random.Float64() < p }
