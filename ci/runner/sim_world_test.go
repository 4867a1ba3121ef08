package runner

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
)

// world is one simulation, on synctest's clock. One lock guards all of it, and no two things happen
// in one instant, so the seed alone decides what happens.
type world struct {
	*scenario
	dice
	seed  uint64
	key   []byte
	began time.Time

	mu        sync.Mutex
	salt      *simSalt
	processes []*process
	serving   sync.WaitGroup
	rows      []*simRow
	turns     []*simRow
	approved  map[ci.ApprovalPoint]bool
	commits   int
	finished  chan struct{}
	ended     bool

	transcript []string
	violations []string
}

func newWorld(seed uint64, s *scenario) *world {
	w := &world{scenario: s, dice: dice{rand.New(rand.NewPCG(seed, 2))}, seed: seed, key: []byte("key"), began: time.Now(), finished: make(chan struct{}, 1), approved: map[ci.ApprovalPoint]bool{}}
	w.salt = newSimSalt(w)
	return w
}

func (w *world) elapsed() time.Duration { return time.Since(w.began) }

func (w *world) log(words ...any) {
	w.transcript = append(w.transcript, fmt.Sprintln(append([]any{w.elapsed()}, words...)...))
}

func (w *world) violate(format string, args ...any) {
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
	w.log("VIOLATION", w.violations[len(w.violations)-1])
}

// at acts at a time, under the lock.
func (w *world) at(when time.Time, act func()) {
	time.AfterFunc(time.Until(when), func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.ended {
			act()
		}
	})
}

// after acts a little after d.
func (w *world) after(d time.Duration, act func()) {
	w.at(time.Now().Add(d+w.between(1, time.Millisecond)), act)
}

// errorLog takes whatever the engine logs as an error, such as a panic, for a violation.
type errorLog struct{ *world }

func (l errorLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.violate("logged: %s", strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(string(line)))
	return len(line), nil
}

func (w *world) startProcess() *process {
	p := &process{world: w, number: len(w.processes), stream: stream{world: w}, signals: make(chan struct{}, 1)}
	p.runner, _ = newRunner(Config{Key: w.key, StateProgress: new(true), Log: slog.New(slog.NewTextHandler(errorLog{w}, &slog.HandlerOptions{Level: slog.LevelError}))}, p, p)
	p.runner.machines.AsIfLarge = w.LargeRun
	ctx, stop := context.WithCancel(context.Background())
	p.stop, w.processes = stop, append(w.processes, p)
	w.serving.Go(func() { p.runner.Serve(ctx) })
	return p
}

// interrupt befalls a process at a commit. Another is started to take its runs over.
func (p *process) interrupt(what interruption) {
	if what == "" {
		return
	}
	p.log(what, "of process", p.number)
	if what == freeze {
		p.thawsAt = time.Now().Add(p.between(15*time.Second, 3*time.Minute))
	} else {
		p.dead = what != shutdown
		p.after(0, p.stop)
	}
	p.after(p.soon(), func() { p.startProcess() })
}

// target gives the first request's target, which an orchestration's steps and a foreign job have too.
func (w *world) target() saltclient.Command {
	var targetType any
	if len(w.Requests) > 0 {
		targetType = w.Requests[0]["target_type"]
	}
	switch targetType {
	case "list":
		return saltclient.Command{Target: strings.Join(w.ids(), ","), TargetType: "list"}
	case "grain":
		return saltclient.Command{Target: "role:web", TargetType: "grain"}
	}
	return saltclient.Command{Target: "web*", TargetType: "glob"}
}

// firstRequest gives the first request as it is submitted, having started the job that it judges, if any.
func (w *world) firstRequest() object {
	request := maps.Clone(w.Requests[0])
	switch {
	case w.Foreign && len(w.Steps) > 0:
		return object{"kind": "job", "jid": w.salt.orchestrate(object{"mods": "app", "orchestration_jid": w.salt.newJID()})}
	case w.Foreign:
		command := w.target()
		command.JID, command.Function, command.Kwargs = w.salt.newJID(), "state.apply", object{"pillar": request["pillar"]}
		_, _ = w.salt.publish(command)
		return object{"kind": "job", "jid": command.JID}
	case len(w.Steps) > 0:
		delete(request, "target")
		delete(request, "target_type")
	}
	return request
}

func (w *world) breakStreams(d time.Duration) {
	for _, p := range w.processes {
		p.stream.breakFor(d)
	}
}

func (w *world) scheduleFaults() {
	if w.CutAt > 0 {
		w.after(w.CutAt, func() { w.breakStreams(w.CutFor) })
	}
	if w.CancelAt > 0 {
		w.after(w.CancelAt, func() {
			w.log("cancel")
			w.rows[0].cancel = &ci.Cancel{By: "ci", Force: w.Force}
			for _, p := range w.processes {
				wake(p.signals)
			}
		})
	}
	if w.StopAt > 0 {
		w.after(w.StopAt, w.stopAsSomeoneElse)
	}
}

// stopAsSomeoneElse soft-kills the orchestration, or a state run that is under way.
func (w *world) stopAsSomeoneElse() {
	for _, args := range w.salt.runners {
		if id, ok := args[0].(object)["orchestration_jid"]; ok && w.oneIn(2) {
			w.salt.runRunner("state.soft_kill", object{"jid": id})
			return
		}
	}
	for _, m := range w.Minions {
		for jid := range m.running {
			if len(m.running) == 1 {
				_, _ = w.salt.publish(saltclient.Command{JID: w.salt.newJID(), List: []string{m.ID}, Function: "state.soft_kill", Args: []any{jid}})
				return
			}
		}
	}
}

// run submits the requests, and returns when every run has ended.
func (w *world) run() {
	w.mu.Lock()
	p, first := w.startProcess(), w.firstRequest()
	w.mu.Unlock()
	for _, request := range append([]object{first}, w.Requests[1:]...) {
		p.submit(request)
	}
	w.mu.Lock()
	w.scheduleFaults()
	w.mu.Unlock()
	w.awaitEnd()
}

func (w *world) awaitEnd() {
	defer w.end()
	for limit := time.After(7 * time.Hour); !w.allFinished(); { // three timeouts of two hours, and the takeovers
		select {
		case <-w.finished:
		case <-limit:
			w.mu.Lock()
			w.violate("a run has no end")
			w.mu.Unlock()
			return
		}
	}
	w.awaitThaw()
}

func (w *world) allFinished() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, row := range w.rows {
		if !row.run.Status.Finished() {
			return false
		}
	}
	return true
}

// awaitThaw gives a frozen owner its chance to do harm.
func (w *world) awaitThaw() {
	w.mu.Lock()
	var wait time.Duration
	for _, p := range w.processes {
		wait = max(wait, time.Until(p.thawsAt))
	}
	w.mu.Unlock()
	time.Sleep(wait + time.Second)
}

func (w *world) end() {
	w.mu.Lock()
	w.ended = true
	w.checkEnd()
	for _, p := range w.processes {
		p.dead = true
		p.stop()
	}
	w.mu.Unlock()
	w.serving.Wait()
}
