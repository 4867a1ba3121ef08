package sim

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
	"time"
)

const masterID = "lab"

// orchestration is a call of state.orchestrate. Its steps do not require each other, so all of
// them run, one after another, whichever fail. The caller of everything here holds s.mu.
type orchestration struct {
	jid      string
	low      lowstate
	data     object // of its "new" event
	steps    []*step
	stopped  bool
	returned document // the data of its "ret" event; nil until then
}

type step struct {
	name         string
	job          *job
	began, ended time.Time
}

// stepsJID is the jid under which the steps are announced, and by which they are stopped.
func (o *orchestration) stepsJID() string {
	given, _ := o.low.Kwarg["orchestration_jid"].(string)
	return cmp.Or(given, o.jid)
}

func (s *Server) orchestrate(o *orchestration) {
	s.orchestrations = append(s.orchestrations, o)
	s.nextStep(o)
}

func (s *Server) nextStep(o *orchestration) {
	n := len(o.steps)
	if n == s.opts.Steps || o.stopped {
		s.returnOrchestration(o)
		return
	}
	next := &step{name: fmt.Sprint("deploy ", n+1), began: s.now()}
	sls := "app" // steps that make the same call and steps that each make their own are found in different ways
	if n%2 == 1 {
		sls = fmt.Sprint("app", n+1)
	}
	low := lowstate{Fun: "state.sls", Tgt: "web*", TgtType: "glob", Arg: []any{sls}, Kwarg: object{"queue": false, "concurrent": false}, byStep: true}
	if pillar := o.low.Kwarg["pillar"]; pillar != nil {
		low.Kwarg["pillar"] = pillar
	}
	s.fire(s.plainEvent("salt/run/"+o.stepsJID()+"/args", object{"type": "state", "tgt": low.Tgt, "name": next.name, "args": object{
		"arg": low.Arg, "kwarg": low.Kwarg, "ret": "", "timeout": nil, "tgt_type": low.TgtType, "ssh": false, "expect_minions": true,
	}}))
	jid, _ := s.deliver(low, s.minions, []string{})
	next.job, o.steps = s.byJID[jid], append(o.steps, next)
	next.job.ended = func() {
		next.ended = s.now()
		s.nextStep(o)
	}
}

func (s *Server) returnOrchestration(o *orchestration) {
	size, retcode := 0, 0
	for _, step := range o.steps {
		if size += s.sizeOf(step.job); len(step.job.failed()) > 0 {
			retcode = 1
		}
	}
	results := make([]document, len(o.steps))
	for n := range o.steps {
		results[n] = s.stepResult(o, n, size)
	}
	data := s.stamped(o.data)
	data["success"] = retcode == 0
	o.returned = with(data, "return", func(out *bufio.Writer) {
		fmt.Fprintf(out, `{"data": {%q: {`, masterID)
		for n, step := range o.steps {
			if n > 0 {
				_, _ = out.WriteString(", ")
			}
			fmt.Fprintf(out, `"salt_|-%s_|-%[1]s_|-state": `, step.name)
			results[n](out)
		}
		fmt.Fprintf(out, `}}, "outputter": "highstate", "retcode": %d}`, retcode)
	})
	s.fire(event("salt/run/"+o.jid+"/ret", o.returned))
}

// failed gives the minions for which Salt fails a step.
func (j *job) failed() (ids []string) {
	for _, id := range j.minions {
		if fate := j.fates[id]; fate == fails || fate == silent {
			ids = append(ids, id)
		}
	}
	return ids
}

// stepResult is a step's entry in a return of some size. It shows the states of every minion, since
// each has changes, and false for a silent one. Its keys are in Salt's order: the changes come first.
func (s *Server) stepResult(o *orchestration, n, eventSize int) document {
	step, j, returns := o.steps[n], o.steps[n].job, s.returnsIn(eventSize)
	failed, shown := j.failed(), append([]string{}, j.returned...)
	comment := "States ran successfully. Updating " + strings.Join(shown, ", ") + "."
	if len(failed) > 0 {
		lines := []string{"Run failed on minions: " + strings.Join(failed, ", ")}
		for _, id := range failed {
			if j.fates[id] == silent {
				shown, lines = append(shown, id), append(lines, "Minion "+id+" did not return a state result.")
			}
		}
		comment = strings.Join(lines, "\n")
	}
	fields := object{
		"comment": s.trim(comment, len(comment), eventSize), "result": len(failed) == 0, "__sls__": o.low.Kwarg["mods"], "__run_num__": n,
		"start_time": step.began.UTC().Format("15:04:05.000000"), "duration": float64(step.ended.Sub(step.began).Microseconds()) / 1000, "__id__": step.name,
	}
	if len(j.returned) > 0 { // Salt takes the jid from the first return
		fields["__jid__"] = j.jid
	}
	rest := marshal(fields)[1:]
	return func(out *bufio.Writer) {
		fmt.Fprintf(out, `{"name": %q, "changes": {"out": "highstate", "ret": {`, step.name)
		for i, id := range shown {
			if i > 0 {
				_, _ = out.WriteString(", ")
			}
			if fmt.Fprintf(out, "%q: ", id); j.fates[id] == silent {
				_, _ = out.WriteString("false")
			} else {
				returns[j.fates[id]].states.write(out, j, id, "")
			}
		}
		fmt.Fprintf(out, "}}, %s", rest)
	}
}
