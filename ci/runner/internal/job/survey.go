package job

import (
	"regexp"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
)

// Survey asks the master whether a job can reach minions that it does not list. There are two
// ways: a syndic passes every job on, and a Windows minion matches a glob in any letter case.
//
// It pings the ids that match a glob only in another case, which is almost always nobody. A master
// without syndics then answers that nothing matches. One with syndics publishes all the same.
type Survey struct {
	globs    []string
	caughtUp bool // the event stream has shown every change of minions from before the job
	patience time.Duration
	ping     *exchange.Retry
	probe    *exchange.Retry // to nobody, where the ping's answer says nothing of syndics
}

// Unlisted is what a survey found.
type Unlisted struct {
	Syndics   bool     // the master has syndics, or would not say
	OtherCase []string // accepted keys that match a glob only in another letter case
	Unsure    bool     // the master would not say whether there are such keys
}

// NewSurvey prepares a survey for jobs with these targets.
func NewSurvey(targets []exchange.Target, patience time.Duration) *Survey {
	s := &Survey{patience: patience}
	for _, t := range targets {
		if t.IsGlob() {
			s.globs = append(s.globs, t.Pattern)
		}
	}
	s.globs = sorted(s.globs)
	return s
}

// Advance gives what was found, once it is done.
func (s *Survey) Advance(r *exchange.Round) (found Unlisted, done bool) {
	if s.ping == nil {
		s.ping = exchange.NewRetry(exchange.Call{
			Kind: exchange.Publish, JID: r.NewJID(), Function: "test.ping", Target: exchange.Target{Pattern: s.pattern(), Type: "pcre"},
			RecallNoMatch: s.caughtUp,
		}, s.patience)
	}
	pinged := s.ping.Advance(r)
	switch {
	case pinged == nil:
		return Unlisted{}, false
	case pinged.Failure == nil && len(pinged.Minions) == 0:
		return Unlisted{Syndics: !pinged.NoMatch}, true
	case s.probe == nil:
		jid := r.NewJID()
		s.probe = exchange.NewRetry(exchange.Call{
			Kind: exchange.Publish, JID: jid, Function: findJob, Args: []any{jid}, Target: exchange.Target{List: []string{"saltproof-" + jid}},
		}, s.patience)
	}
	probed := s.probe.Advance(r)
	if probed == nil {
		return Unlisted{}, false
	}
	return Unlisted{Syndics: !probed.NoMatch, OtherCase: pinged.Minions, Unsure: pinged.Failure != nil && len(s.globs) > 0}, true
}

// pattern gives a Python regular expression for the ids that a glob matches only if case is ignored.
func (s *Survey) pattern() string {
	alternatives := []string{"(?!)"}
	for _, glob := range s.globs {
		exact := globToken.ReplaceAllStringFunc(glob, tokenAsRegexp) + "$"
		alternatives = append(alternatives, "(?!"+exact+")(?i:"+exact+")")
	}
	return strings.Join(alternatives, "|")
}

var globToken = regexp.MustCompile(`\[(?:!.|[^!])[^\]]*\]|\*+|.`)

func tokenAsRegexp(token string) string {
	switch {
	case token[0] == '*':
		return ".*"
	case token == "?":
		return "."
	case token[0] == '[' && len(token) > 1:
		members, negated := strings.CutPrefix(token[1:len(token)-1], "!")
		if negated {
			return "[^" + regexp.QuoteMeta(members) + "]"
		}
		return "[" + regexp.QuoteMeta(members) + "]"
	}
	return regexp.QuoteMeta(token)
}
