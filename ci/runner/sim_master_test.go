package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// The model's runners, with its orchestration.

// beginRunner announces a runner, and gives its jid and the way to end it.
func (s *simSalt) beginRunner(function string, kwargs object) (jid string, end func(value any, success bool) object) {
	jid, args := s.newJID(), []any{kwargs}
	s.runners[jid] = args
	s.fire("salt/run/"+jid+"/new", object{"fun": "runner." + function, "jid": jid, "fun_args": args, "user": "ci"}, false)
	return jid, func(value any, success bool) object {
		data := object{"fun": "runner." + function, "jid": jid, "fun_args": args, "return": value, "success": success}
		s.fire("salt/run/"+jid+"/ret", data, function == "state.orchestrate")
		s.jobs[jid] = &simJob{jid: jid, function: "runner." + function, returns: object{"master": object{"return": data}}}
		delete(s.runners, jid)
		return data
	}
}

func (s *simSalt) runRunner(function string, kwargs object) wire.Return {
	_, end := s.beginRunner(function, kwargs)
	var value any = true
	switch function {
	case "state.soft_kill":
		s.softKill[kwargs["jid"].(string)] = true
	case "test.raises_an_error":
		return wire.ReturnOf(valueOf(end("used "+simSecret, false)))
	case "git_pillar.update":
		value = object{"main pillar.git": nil}
	case "salt.cmd":
		value = s.printHashes(kwargs["paths"].([][]string))
	case "fileserver.clear_file_list_cache":
		value = object{"gitfs": []string{"base"}}
	case "fileserver.file_list":
		value = []string{"app.sls"}
	case "jobs.master":
		running := []object{}
		for _, jid := range slices.Sorted(maps.Keys(s.runners)) {
			running = append(running, object{"jid": jid, "fun_args": s.runners[jid]})
		}
		value = running
	case "jobs.lookup_jid":
		missing := object{}
		if job := s.jobs[kwargs["jid"].(string)]; job != nil {
			for _, id := range job.minions {
				if job.returns[id] == nil {
					missing[id] = "Minion did not return"
				}
			}
		}
		value = object{"outputter": "highstate", "data": missing}
	case "jobs.list_jobs":
		listing := object{}
		for jid, job := range s.jobs {
			if slices.Contains(strings.Split(kwargs["search_function"].(string), ","), job.function) {
				listing[jid] = object{"Function": job.function, "Arguments": job.args, "Target": job.target, "Target-type": job.targetType, "User": "ci"}
			}
		}
		value = listing
	}
	return wire.ReturnOf(valueOf(end(value, true)))
}

// orchestrate runs the scenario's steps one after the other, each on the first request's target.
func (s *simSalt) orchestrate(kwargs object) string {
	jid, end := s.beginRunner("state.orchestrate", kwargs)
	id, _ := kwargs["orchestration_jid"].(string)
	results, failed := object{}, false
	var run func(n int)
	run = func(n int) {
		if n == len(s.Steps) || failed || s.softKill[id] && n > 0 {
			end(object{"data": object{"master": results}, "outputter": "highstate", "retcode": map[bool]int{true: 1}[failed]}, !failed)
			return
		}
		s.runStep(id, n, func(key string, result object) {
			results[key], failed = result, result["result"] == false
			s.after(10*time.Millisecond, func() { run(n + 1) })
		})
	}
	s.after(s.between(100*time.Millisecond, 2*time.Second), func() {
		if s.softKill[id] {
			end(object{"data": object{"master": object{}}, "outputter": "highstate", "retcode": 0}, true)
			return
		}
		run(0)
	})
	return jid
}

func stepTag(n int) string { return fmt.Sprint("step ", n) }

func (s *simSalt) runStep(orchestration string, n int, done func(key string, result object)) {
	step, began := s.Steps[n], time.Now()
	command := s.target()
	kind, name := "state", stepTag(n)
	command.Function, command.Args, command.Kwargs = "state.sls", []any{"app"}, object{"pillar": object{"tag": stepTag(n), "db_password": simSecret}}
	if step.Function {
		kind, name = "function", "cmd.run"
		command.Function, command.Args, command.Kwargs = name, nil, object{"cmd": "tag=" + stepTag(n)}
	}
	args := object{"arg": command.Args, "kwarg": command.Kwargs, "tgt_type": command.TargetType, "expect_minions": true}
	if step.Batch {
		args["batch"] = "1"
	}
	result := object{"name": name, "__id__": stepTag(n), "__run_num__": n, "start_time": began.UTC().Format("15:04:05.000000"), "result": true, "comment": "ran"}
	shown := object{}
	note := func(job *simJob, waitedFor []string) {
		for _, id := range waitedFor {
			row, returned := job.returns[id].(object)
			switch {
			case returned:
				dropsExitCodes := step.Batch && step.Function
				if shown[id] = row["return"]; row["retcode"] != 0 && !dropsExitCodes {
					result["result"] = false
				}
			case !step.Batch && !step.Function: // in every other step it never names a silent minion
				shown[id], result["result"] = false, false
			}
		}
	}
	finish := func() {
		result["changes"], result["duration"] = object{"ret": shown}, float64(time.Since(began).Microseconds())/1000
		done(fmt.Sprintf("salt_|-%s_|-%s_|-%s", stepTag(n), name, kind), result)
	}
	s.after(time.Millisecond, func() {
		s.fire("salt/run/"+orchestration+"/args", object{"type": kind, "tgt": command.Target, "name": name, "args": args}, false)
		if !step.Batch {
			s.publishAndWait(command, func(job *simJob) {
				result["__jid__"] = job.jid
				note(job, job.minions)
				finish()
			})
			return
		}
		s.publishAndWait(saltclient.Command{Target: command.Target, TargetType: command.TargetType, Function: "test.ping"}, func(ping *simJob) {
			var wave func(up []string)
			wave = func(up []string) {
				if len(up) == 0 {
					finish()
					return
				}
				command.List = up[:1]
				s.publishAndWait(command, func(job *simJob) {
					note(job, up[:1])
					wave(up[1:])
				})
			}
			wave(slices.Sorted(maps.Keys(ping.returns)))
		})
	})
}

// publishAndWait waits, as Salt does, for the listed minions that are working.
func (s *simSalt) publishAndWait(command saltclient.Command, then func(*simJob)) {
	s.after(10*time.Millisecond, func() {
		command.JID = s.newJID()
		if _, err := s.publish(command); err != nil {
			s.violate("a step of the model matches nobody")
		}
		job := s.jobs[command.JID]
		var poll func()
		poll = func() {
			if slices.ContainsFunc(s.Minions, func(m *simMinion) bool { return m.running[job.jid] && slices.Contains(job.minions, m.ID) }) {
				s.after(time.Second, poll)
			} else {
				s.after(10*time.Millisecond, func() { then(job) })
			}
		}
		s.after(time.Second, poll)
	})
}
