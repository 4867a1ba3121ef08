package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	// ScheduleSecret begins each minion's own password, which a failing scheduled run has in its arguments and prints.
	ScheduleSecret = "battery-staple-"
	// FailingSLS is in how many SLS a failing scheduled run fails, if it has that many states.
	FailingSLS = 3

	scheduledSLS = 10
	password     = ScheduleSecret + minionHole + "-9"
)

// Wave is one scheduled highstate on every minion that is not dead.
type Wave struct {
	Over    time.Duration // The returns are spread evenly over this time.
	Failing bool
}

func (s *Server) startWave(w http.ResponseWriter, r *http.Request) {
	var wave Wave
	if err := json.NewDecoder(r.Body).Decode(&wave); err != nil {
		refuse(w, http.StatusBadRequest, "The simulator takes a Wave as JSON.")
		return
	}
	go s.Schedule(wave)
	reply(w, wave)
}

// Schedule returns when the wave's last minion has.
func (s *Server) Schedule(wave Wave) {
	began := time.Now()
	for n, id := range s.minions {
		time.Sleep(time.Until(began.Add(wave.Over * time.Duration(n) / time.Duration(len(s.minions)))))
		if !s.dead[id] {
			s.returnScheduled(id, wave.Failing)
		}
	}
}

// returnScheduled fires no "new" event: the master first hears of a scheduled job when it returns, and gives it a jid then.
func (s *Server) returnScheduled(id string, failing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The suffix is that of unique_jid. Without it, one in some thousands of the runs beside a wave chooses a scheduled run's jid.
	j := &job{
		jid: s.newJID() + "_4242", low: lowstate{Fun: "state.highstate", Tgt: id, TgtType: "glob"},
		args: []byte("[]"), minions: []string{id}, fates: map[string]fate{id: passesOnSchedule},
	}
	if failing {
		j.fates[id] = failsOnSchedule
		j.args = marshal([]object{{"pillar": object{"db_password": strings.Replace(password, minionHole, id, 1)}}})
	}
	s.otherJobs, s.byJID[j.jid] = append(s.otherJobs, j), j
	s.finishOn(j, id)
	s.stats.Scheduled, s.stats.LastScheduled = s.stats.Scheduled+1, j.lastReturn
}

// scheduledTemplate deals the states out to several SLS in turn. Its retcode is 0 even where they failed, as in Salt.
func scheduledTemplate(states []string) template {
	dealt := make([]string, len(states))
	for n, state := range states {
		sls := fmt.Sprintf(`"__sls__": "role%d"`, n%scheduledSLS)
		dealt[n] = strings.NewReplacer(`"__sls__": "changes"`, sls, `"__sls__": "fails"`, sls).Replace(state)
	}
	value := "{" + strings.Join(dealt, ", ") + "}"
	event := fmt.Sprintf(`{"data": {"cmd": "_return", "id": "%[1]s", "fun": "%[2]s", "fun_args": %[3]s, "schedule": "hourly", "jid": "%[4]s", "pid": 7%[5]s, `+
		`"return": %[6]s, "retcode": 0, "success": true, "_stamp": "%[7]s", "out": "highstate", "arg": %[3]s, "tgt_type": "glob", "tgt": "%[1]s"}, `+
		`"tag": "salt/job/%[4]s/ret/%[1]s"}`, minionHole, funHole, argsHole, jidHole, numberHole, value, stampHole)
	return newTemplate(event, value, 0, true)
}
