package sim

import (
	"bufio"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/e2e/lab"
)

// listJob is what jobs.list_job gives. The cache keeps returns whole, but a runner's answer reaches
// salt-api as an event, and is trimmed like one. The caller holds s.mu, as for all in this file.
func (s *Server) listJob(jid string) document {
	s.stats.CacheCalls++
	if j := s.byJID[jid]; j != nil {
		return s.cachedJob(j)
	}
	for _, o := range s.orchestrations {
		if o.jid == jid && o.returned != nil { // a runner is stored only when it returns
			s.stats.CacheRows++
			info := o.listed()
			info["jid"] = jid
			return with(info, "Result", func(out *bufio.Writer) {
				fmt.Fprintf(out, `{%q: {"return": `, masterID)
				o.returned(out)
				_, _ = out.WriteString("}}")
			})
		}
	}
	return plain(object{
		"jid": jid, "Function": "unknown-function", "Arguments": []any{}, "Target": "unknown-target", "Target-type": "", "User": "root",
		"Error": "Cannot contact returner or no job with this jid", "Result": object{},
	})
}

func (s *Server) cachedJob(j *job) document {
	returned, fates, size := j.returned, maps.Clone(j.fates), s.sizeOf(j)
	s.stats.CacheRows += len(returned)
	info := j.listed()
	info["jid"], info["Minions"] = j.jid, s.trim(j.minions, listItemSize*len(j.minions), size)
	returns := s.returnsIn(size)
	return with(info, "Result", func(out *bufio.Writer) {
		_ = out.WriteByte('{')
		for n, id := range returned {
			if n > 0 {
				_, _ = out.WriteString(", ")
			}
			returns[fates[id]].cached.write(out, j, id, "")
		}
		_ = out.WriteByte('}')
	})
}

func (j *job) listed() object {
	return object{"Function": j.low.Fun, "Arguments": j.args, "Target": j.low.Tgt, "Target-type": j.low.TgtType, "User": j.low.user()}
}

func (o *orchestration) listed() object {
	return object{"Function": "runner." + o.low.Fun, "Arguments": []any{}, "Target": masterID, "Target-type": "list", "User": lab.Username}
}

// listJobs is what jobs.list_jobs gives. It has only state runs, listings of keys and orchestrations, and its
// search_function takes no globs.
func (s *Server) listJobs(kwargs object) object {
	functions, _ := kwargs["search_function"].(string)
	since, _ := time.Parse(time.DateTime, fmt.Sprint(kwargs["start_time"])) // zero if there is none
	firstJID, jobs := since.Format("20060102150405"), object{}
	add := func(jid string, info object) {
		if jid >= firstJID && (functions == "" || slices.Contains(strings.Split(functions, ","), fmt.Sprint(info["Function"]))) {
			jobs[jid] = info
		}
	}
	for _, j := range slices.Concat(s.jobs, s.otherJobs) {
		add(j.jid, j.listed())
	}
	for _, o := range s.orchestrations {
		if o.returned != nil {
			add(o.jid, o.listed())
		}
	}
	return jobs
}

// notReturned is what jobs.lookup_jid gives with returned=False and missing=True.
func (s *Server) notReturned(jid string) object {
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
