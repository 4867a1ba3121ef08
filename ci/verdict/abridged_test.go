package verdict_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient/wire"
)

var runnerReturn = regexp.MustCompile(`(?m)^tag: salt/run/\d+/ret\ndata: .*?"data": \{`)

// abridged gives a story whose runner's return is so long that what its steps show is abridged.
func abridged(r recorded.Recording) story {
	all := runnerReturn.FindAllIndex(r.Stream, -1)
	at := all[len(all)-1][1]
	r.Stream = bytes.Join([][]byte{r.Stream[:at], r.Stream[at:]}, []byte(`"pad": "`+strings.Repeat("x", 4<<20)+`", `))
	return storyOf(r)
}

func (s story) passesWithoutReturns(req ci.Request) bool {
	trace := verdict.NewTrace(req, s.JID)
	for _, event := range s.events {
		if event.Kind != wire.JobReturn {
			trace.Observe(event)
		}
	}
	o, _ := verdict.Orchestration(req, s.ret, trace)
	return o.Passed
}

func TestAnAbridgedReturnHasTheSameVerdict(t *testing.T) {
	newest, tried := recorded.Get("orch-ok").Salt, 0
	for _, r := range recorded.All() {
		if r.Salt != newest || r.Parsed().Kind != ci.KindOrchestration {
			continue
		}
		whole, short := storyOf(r), abridged(r)
		if !strings.Contains(short.ret.Value.Raw, "__abridged__") {
			continue
		}
		tried++
		if diff := cmp.Diff(whole.judge(whole.trace(whole.events)), short.judge(short.trace(short.events))); diff != "" {
			t.Errorf("%s (-whole +abridged):\n%s", r.Name, diff)
		}
		for _, ssh := range []string{"false", "true"} {
			whole = whole.replaced(`"ssh": false`, `"ssh": `+ssh)
			short = abridged(whole.Recording)
			for _, noChanges := range []bool{false, true} {
				req := r.Parsed()
				req.Allow.Unverified, req.Expect.NoChanges = true, noChanges
				if short.passesWithoutReturns(req) && !whole.passesWithoutReturns(req) {
					t.Errorf("%s (ssh %s, no_changes %t) passes on Salt's word only when it is abridged", r.Name, ssh, noChanges)
				}
			}
		}
	}
	if tried < 10 {
		t.Errorf("only %d recordings were abridged", tried)
	}
}

func TestAnAbridgedStepOverSSHIsUnverified(t *testing.T) {
	s := storyOf(recorded.Get("orch-allow-fail")).replaced(`"ssh": false`, `"ssh": true`)
	s = s.replaced(s.ret.Value.Get("data.lab.*.changes.ret.web2").Raw, `{"a_|-a_|-a_|-a": {"result": true, "comment": "`+strings.Repeat("x", 300)+`"}}`)
	if got := s.judge(s.trace(s.events)); !got.Passed || !warns(got, "salt-ssh") {
		t.Fatalf("whole, it is %s with %q", got.Status, got.Warnings)
	}
	s = abridged(s.Recording)
	if _, ok := wire.AbridgedOf(s.ret.Value.Get("data.lab.*.changes.ret.web2")); !ok || codeOf(s.judge(s.trace(s.events)).Reason) != ci.CodeUnverified {
		t.Errorf("abridged (%t), it is not unverified", ok)
	}
}
