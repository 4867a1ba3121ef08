package sim

import (
	"bufio"
	"context"
	"net/http"

	"github.com/saltproof/saltproof/e2e/lab"
)

// runner runs a function on the master, and writes its answer as the last item of what prefix opens.
func (s *Server) runner(w http.ResponseWriter, low lowstate, prefix string) {
	s.mu.Lock()
	answer := s.runOnMaster(low)
	s.mu.Unlock()
	if answer == nil {
		refuse(w, http.StatusInternalServerError, "The simulator has no such runner.")
		return
	}
	w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(streamWriter{context.Background(), w}, bufferSize)
	_, _ = out.WriteString(prefix)
	answer(out)
	_, _ = out.WriteString("]}")
	_ = out.Flush() // A failure means that the caller has gone.
}

// runOnMaster gives salt-api's answer to a call of a runner, or nil if there is no such runner.
func (s *Server) runOnMaster(low lowstate) document {
	jid := s.newJID()
	tag := "salt/run/" + jid
	started := plain(object{"tag": tag, "jid": jid})
	data := object{"fun": "runner." + low.Fun, "jid": jid, "user": lab.Username, "fun_args": append([]any{}, low.Arg...)}
	if len(low.Kwarg) > 0 {
		data["fun_args"] = append(append([]any{}, low.Arg...), low.Kwarg)
	}
	if low.Client == "runner_async" && low.Fun == "state.orchestrate" {
		s.fire(s.plainEvent(tag+"/new", data))
		s.orchestrate(&orchestration{jid: jid, low: low, data: data})
		return started
	}
	value := s.runAtOnce(low)
	if value == nil {
		return nil
	}
	s.fire(s.plainEvent(tag+"/new", data))
	data["success"] = true
	whole := with(s.stamped(data), "return", value)
	s.fire(event(tag+"/ret", whole)) // so a job that is looked up also passes through the event stream
	switch {
	case low.Client == "runner_async":
		return started
	case low.FullReturn:
		return whole
	}
	return value
}

func (s *Server) runAtOnce(low lowstate) document {
	switch low.Fun {
	case "fileserver.envs":
		return plain([]string{"base"})
	case "jobs.list_job":
		return s.listJob(low.subject())
	case "jobs.list_jobs":
		return plain(s.listJobs(low.Kwarg))
	case "jobs.lookup_jid":
		if low.Kwarg["returned"] == false && low.Kwarg["missing"] == true {
			return plain(s.notReturned(low.subject()))
		}
	case "jobs.master":
		running := []object{}
		for _, o := range s.orchestrations {
			if o.returned == nil {
				running = append(running, o.data)
			}
		}
		return plain(running)
	case "state.soft_kill":
		for _, o := range s.orchestrations {
			o.stopped = o.stopped || o.stepsJID() == low.subject()
		}
		return plain(nil)
	}
	return nil
}
