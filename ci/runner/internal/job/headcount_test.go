package job

import (
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
)

func TestHeadcount(t *testing.T) {
	two, nobody := &exchange.Answer{Minions: []string{"web1", "web2"}}, &exchange.Answer{NoMatch: true}
	for name, c := range map[string]struct {
		target       exchange.Target
		list, survey *exchange.Answer
		asks         string
		known        bool
	}{
		"a glob":              {exchange.Target{Pattern: "web*"}, two, nobody, "web*", true},
		"a pcre":              {exchange.Target{Pattern: "web.", Type: "pcre"}, two, nobody, "E@web.", true},
		"a glob of words":     {exchange.Target{Pattern: "a and b"}, two, nobody, "*", true},
		"a grain":             {exchange.Target{Pattern: "role:web", Type: "grain"}, two, nobody, "*", true},
		"syndics":             {exchange.Target{Pattern: "web*"}, two, &exchange.Answer{}, "web*", false},
		"another letter case": {exchange.Target{Pattern: "web*"}, two, &exchange.Answer{Minions: []string{"WEB3"}}, "web*", false},
		"a refusal":           {exchange.Target{Pattern: "web*"}, &exchange.Answer{Failure: ci.CodeDenied.Because("no")}, nobody, "web*", false},
		"a master that hangs": {exchange.Target{Pattern: "web*"}, nil, nobody, "web*", false},
	} {
		h, r := Headcount{Target: c.target}, &exchange.Round{Now: time.Unix(1, 0), NewJID: func() string { return "1" }}
		if _, _, done := h.Advance(r); done || r.Calls[0].Target.Pattern != c.asks || r.Calls[0].Target.Type != "compound_pillar_exact" {
			t.Fatalf("%s: done is %t after %+v", name, done, r.Calls[0])
		}
		r.Calls[0].Answer, r.Calls[1].Answer, r.Now = c.list, c.survey, r.Wake
		if most, known, done := h.Advance(r); !done || known != c.known || known && most != 2 {
			t.Errorf("%s: got %d, known %t, done %t", name, most, known, done)
		}
	}
}
