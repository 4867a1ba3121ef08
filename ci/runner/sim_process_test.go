package runner

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// process is one saltproof: a real Runner, and its connections to the model's Salt and store.
type process struct {
	*world
	number int
	runner *Runner
	stop   context.CancelFunc
	stream stream

	dead    bool
	thawsAt time.Time
	signals chan struct{}
}

var errDead = errors.New("the process has been killed")

// pause lets time pass before a call takes effect, and returns holding the world's lock. How long
// depends on the call alone, so calls that begin in one instant take effect in an order that the
// seed decides and Go's scheduler does not.
func (p *process) pause(ctx context.Context, what string, least time.Duration) error {
	hash := fnv.New64a()
	fmt.Fprint(hash, p.seed, p.number, what, time.Now().UnixNano())
	wait := least + time.Duration(hash.Sum64()%uint64(least))
	for left := wait; ; {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
		p.mu.Lock()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case p.dead:
			return errDead
		case !time.Now().Before(p.thawsAt):
			return nil
		}
		left = time.Until(p.thawsAt) + wait
		p.mu.Unlock()
	}
}

// callSalt makes a call, which may never reach Salt, be lost on the way, or lose its answer.
func (p *process) callSalt(ctx context.Context, what string, act func() error) error {
	err := p.pause(ctx, what, 10*time.Millisecond)
	defer p.mu.Unlock()
	if err != nil {
		return err
	}
	if p.Refuse != nil {
		if err := p.Refuse(what); err != nil {
			return err
		}
	}
	fate := -1
	if p.Float64() < p.CallFaults {
		fate = p.IntN(3)
	}
	p.log("call", what, fate)
	switch fate {
	case 0:
		return &saltclient.Error{Kind: saltclient.Unreachable, Message: "connection refused"}
	case 2:
		_ = act()
		fallthrough
	case 1:
		return &saltclient.Error{Kind: saltclient.Unknown, Message: "salt-api answered 500"}
	}
	return act()
}

func (p *process) Connected(ctx context.Context) error {
	err := p.pause(ctx, "connect", time.Microsecond)
	defer p.mu.Unlock()
	if err == nil && p.stream.cut {
		err = &saltclient.Error{Kind: saltclient.Unreachable, Message: "its event stream does not open"}
	}
	return err
}

func (p *process) Publish(ctx context.Context, command saltclient.Command) (minions []string, err error) {
	if command.StartEvent {
		p.checkUnfinished(command.JID)
	}
	if err := p.callSalt(ctx, command.Function+command.JID, func() (err error) {
		minions, err = p.salt.publish(command)
		return err
	}); err != nil {
		return nil, err
	}
	return minions, nil
}

func (p *process) Start(ctx context.Context, function string, _ []any, kwargs object) (jid string, err error) {
	p.checkUnfinished(fmt.Sprint(kwargs["orchestration_jid"]))
	err = p.callSalt(ctx, function, func() error {
		if function == "state.orchestrate" {
			if jid = p.salt.orchestrate(kwargs); p.StartedTwice {
				p.salt.orchestrate(kwargs)
			}
		} else {
			jid = p.salt.runRunner(function, kwargs).JID
		}
		return nil
	})
	return jid, err
}

func (p *process) Run(ctx context.Context, function string, kwargs object) (ret wire.Return, err error) {
	err = p.callSalt(ctx, function, func() error {
		ret = p.salt.runRunner(function, kwargs)
		return nil
	})
	return ret, err
}

// JobInPages gives each return of a large job as a page, and may break off between two.
func (p *process) JobInPages(ctx context.Context, jid string, take func([]wire.Return) error) (job wire.Job, found bool, err error) {
	err = p.callSalt(ctx, "jobs.list_job"+jid, func() error {
		job, found = wire.JobOf(valueOf(p.salt.cached(jid)))
		for _, m := range p.Minions {
			if m.NotUTF8 && m.ran[jid] && !m.running[jid] {
				p.breakStreams(time.Millisecond)
			}
		}
		return nil
	})
	for err == nil && p.LargeReturns && len(job.Returns) > 1 {
		if err = take(job.Returns[:1]); err == nil {
			job.Returns, err = job.Returns[1:], p.pause(ctx, "page"+jid, 10*time.Millisecond)
			if err == nil && (p.PagesBreak || p.Float64() < p.CallFaults) {
				err = &saltclient.Error{Kind: saltclient.Unknown, Message: "the connection to salt-api broke"}
			}
			p.mu.Unlock()
		}
	}
	return job, found, err
}

// checkUnfinished is called as a process begins to send work.
func (p *process) checkUnfinished(jid string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, row := range p.rows {
		if !p.dead && row.run.Status.Finished() && slices.Contains(row.run.JIDs, jid) {
			p.violate("job %s was sent after its run had ended as %s", jid, row.run.Status)
		}
	}
}

func (p *process) MinionChanges() uint64 {
	return locked(p.world, func() uint64 { return p.stream.changes })
}

func (p *process) newJID() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.salt.newJID()
}

func (p *process) subscribe() subscription {
	p.mu.Lock()
	defer p.mu.Unlock()
	sub := &simSubscription{world: p.world, ready: make(chan struct{}, 1)}
	p.stream.subscriptions = append(p.stream.subscriptions, sub)
	return sub
}

// stream is a process's event stream: in order, but late, broken, doubled or with holes.
type stream struct {
	*world
	subscriptions []*simSubscription
	cut           bool
	cuts          int
	changes       uint64
	lastArrival   time.Time
}

func (s *stream) carry(event wire.Event, mayBeLost bool) {
	if s.cut || mayBeLost && s.Float64() < s.Lost {
		return
	}
	arrival, cuts := time.Now(), s.cuts
	if since := s.elapsed() - s.LagFrom; since > 0 && since < s.LagFor {
		arrival = arrival.Add(s.Lag)
	}
	for copies := 1 + map[bool]int{true: 1}[s.Float64() < s.Doubled]; copies > 0; copies-- {
		if !arrival.After(s.lastArrival) {
			arrival = s.lastArrival
		}
		s.lastArrival = arrival.Add(s.between(10*time.Microsecond, 100*time.Microsecond))
		s.at(s.lastArrival, func() {
			if s.cuts == cuts {
				s.deliver(event)
			}
		})
	}
}

func (s *stream) deliver(event wire.Event) {
	if event.Kind == wire.Gap || event.Tag == "salt/key" {
		s.changes++
	}
	stop, stops := wire.StopOf(event)
	for _, sub := range s.subscriptions {
		if event.Kind == wire.JobProgress && !slices.Contains(sub.jids, wire.ProgressKey(event.JID)) {
			continue
		}
		if sub.everyJob || slices.Contains(sub.jids, event.JID) || stops && slices.Contains(sub.jids, stop.JID) || event.Kind == wire.Gap && len(sub.jids) > 0 {
			sub.queue = append(sub.queue, event)
			s.at(time.Now().Add(sub.delay()), func() { wake(sub.ready) })
		}
	}
}

func (s *stream) breakFor(d time.Duration) {
	s.cut, s.cuts, s.lastArrival = true, s.cuts+1, time.Time{}
	s.after(d, func() {
		s.cut = false
		s.deliver(wire.Event{Kind: wire.Gap})
	})
}

type simSubscription struct {
	*world
	everyJob bool
	jids     []string
	queue    []wire.Event
	ready    chan struct{}

	lastRound time.Time
	rounds    int // in that instant
}

// delay keeps two runs from waking in one instant, in an order that does not depend on which subscribed first.
func (s *simSubscription) delay() time.Duration {
	hash := fnv.New32a()
	fmt.Fprint(hash, s.jids)
	return time.Duration(1 + hash.Sum32()%5000)
}

func (s *simSubscription) Follow(everyJob bool, jids ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.everyJob, s.jids = everyJob, jids
}

func (s *simSubscription) Ready() <-chan struct{} { return s.ready }
func (s *simSubscription) Close()                 { s.Follow(false) }

func (s *simSubscription) Take() []wire.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rounds++; !time.Now().Equal(s.lastRound) {
		s.lastRound, s.rounds = time.Now(), 0
	} else if s.rounds > 100 {
		panic("the loop runs without waiting")
	}
	events := s.queue
	s.queue = nil
	return events
}

func (p *process) submit(request object) {
	req, err := ci.ParseRequest([]byte(valueOf(request).Raw))
	if err == nil {
		_, _, err = p.runner.Submit(context.Background(), Submission{Request: req, Caller: "ci"})
	}
	if err != nil {
		panic(fmt.Sprint(request, ": ", err))
	}
}
