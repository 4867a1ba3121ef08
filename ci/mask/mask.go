// Package mask takes secrets out of requests and results, before they are stored or shown.
//
// A secret is found in one of three ways, which text.go puts together. It may be known, from a request
// or a command (learn.go), and is then searched for in each of its spellings (forms.go, index.go). It may
// follow a name such as password (named.go, keys.go, values.go). Or it may have the shape of a token
// (shapes.go). cues.go and harmless.go only save time.
package mask

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
)

// Masked stands where a secret was.
const Masked = ci.Masked

// Longer text keeps its head and its tail.
const (
	maxValue  = 64 << 10
	maxReason = 2 << 10
)

// Masker knows one run's secrets. It is safe for concurrent use, and masking twice changes nothing more.
type Masker struct {
	patterns  []*regexp.Regexp
	showDiffs bool
	key       fingerprintKey

	requested *secretSet // from requests and jobs' arguments; looked for everywhere
	commands  *secretSet // from the commands in all results so far; looked for in outcomes, which quote them
	nearby    indexes    // in a copy made by also: further secrets, for one result or outcome

	harmless *atomic.Pointer[harmless]
}

// New makes a masker that knows the secrets of a request, of those around it, and of any further
// decoded JSON values, such as the arguments of a job that something else started.
func New(patterns []*regexp.Regexp, req ci.Request, more ...any) *Masker {
	m := &Masker{
		patterns: patterns, showDiffs: req.ShowDiffs, key: newFingerprintKey(req),
		requested: &secretSet{}, commands: &secretSet{}, harmless: new(atomic.Pointer[harmless]),
	}
	m.requested.add(secretsIn(secretsInRequest(nil, req), more, false))
	return m
}

func secretsInRequest(found []string, r ci.Request) []string {
	found = secretsIn(append(found, r.Secrets...), []any{r.Pillar, r.Args, r.Kwargs, decoded(r.Expect.Returns)}, false)
	for _, inner := range r.Around() {
		found = secretsInRequest(found, inner)
	}
	return found
}

// decoded keeps numbers as they were written. It gives nil for no JSON at all.
func decoded(raw json.RawMessage) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(raw)))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// Learn adds the secrets in a decoded JSON value.
func (m *Masker) Learn(value any) { m.requested.add(secretsIn(nil, value, false)) }

// SecretsIn gives the secrets in a decoded JSON value, in the form of a request's Secrets.
func SecretsIn(value any) []string { return secretsIn(nil, value, false) }

// also gives a masker that knows further secrets.
func (m Masker) also(nearby indexes) *Masker {
	m.nearby = nearby
	return &m
}

// Request gives a masked copy. What identifies the work stays: SLS names, the function, listed
// minions, and the lock, which other runs must find under the same name.
func (m *Masker) Request(r ci.Request) ci.Request {
	r.Pillar, r.Kwargs, r.Args = m.object(r.Pillar, false), m.object(r.Kwargs, false), m.array(r.Args, false)
	r.Expect.Returns = m.json(r.Expect.Returns)
	r.Secrets = slices.Clone(r.Secrets)
	for i := range r.Secrets {
		r.Secrets[i] = Masked
	}
	r.Exclude = slices.Clone(r.Exclude)
	for i := range r.Exclude {
		r.Exclude[i].ID = m.Text(r.Exclude[i].ID)
	}
	if r.TargetType != "list" {
		r.Target = m.Text(r.Target)
	}
	for _, text := range []*string{&r.Name, &r.AwaitRestart.After, &r.Source.URL, &r.Source.Project, &r.Source.Ref, &r.Source.Commit, &r.Source.User} {
		*text = m.Text(*text)
	}
	for field, inner := range r.Around() {
		*r.Field(field) = new(m.Request(inner))
	}
	return r
}

func (m *Masker) object(object map[string]any, secret bool) map[string]any {
	if object == nil {
		return nil
	}
	masked := make(map[string]any, len(object))
	for key, value := range object {
		masked[m.Text(key)] = m.tree(value, secret || isSecretKey(key))
	}
	return masked
}

func (m *Masker) array(items []any, secret bool) []any {
	masked := slices.Clone(items)
	for i, item := range items {
		masked[i] = m.tree(item, secret)
	}
	return masked
}

func (m *Masker) tree(value any, secret bool) any {
	switch v := value.(type) {
	case map[string]any:
		return m.object(v, secret)
	case []any:
		return m.array(v, secret)
	case nil, bool:
		return value
	case string:
		if !secret || v == "" {
			return m.Text(v)
		}
	case json.Number:
		if !secret && !m.isSecretNumber(string(v)) {
			return value
		}
	default:
		if !secret {
			return value
		}
	}
	return Masked
}

// Result masks a result in place. It drops diffs unless the request shows them, and clips long text.
func (m *Masker) Result(r *ci.Result) {
	found := secretsInStateKeys(nil, r.Return)
	states := m.suspectStates(r.States)
	for _, s := range states {
		found = secretsInCommands(found, s.ID, s.Name)
		found = secretsInStateKeys(found, s.Changes)
	}
	if found != nil {
		// Not the other minions' too: where each has its own password, they would slow every result.
		m.commands.add(found)
		m, states = m.also(indexes{newIndex(allForms(found))}), everyState(r.States)
	}
	r.Reason = m.reason(r.Reason)
	r.Warnings = m.warnings(r.Warnings)
	r.Return = m.json(r.Return)
	fingerprints := fingerprinter{key: m.key, minion: r.ID}
	for _, s := range states {
		original := *s
		s.ID, s.Name, s.Comment = m.output(s.ID, maxValue), m.output(s.Name, maxValue), m.output(s.Comment, maxValue)
		s.Changes = m.json(s.Changes)
		fingerprints.mark(s, original)
	}
}

// Outcome masks an outcome in place, as Result does, and shortens its minions' reasons. Statuses, codes and minion ids stay.
// Mask the results first: an outcome can quote a secret that only a result names.
func (m *Masker) Outcome(o *ci.Outcome) {
	for _, s := range o.Steps {
		m.commands.add(secretsInCommands(nil, s.ID, s.Name))
	}
	m = m.also(m.commands.indexes())
	o.Reason = m.reason(o.Reason)
	o.Warnings = m.warnings(o.Warnings)
	for i := range o.Minions {
		o.Minions[i].Reason = m.reason(o.Minions[i].Reason)
		o.Minions[i] = Shorten(o.Minions[i])
	}
	for i := range o.Steps {
		s := &o.Steps[i]
		s.Reason = m.reason(s.Reason)
		for _, text := range []*string{&s.ID, &s.Name, &s.Target, &s.Overruled} {
			*text = m.output(*text, maxReason)
		}
	}
}

// reason leaves the original alone: one reason is often shared by many minions.
func (m *Masker) reason(r *ci.Reason) *ci.Reason {
	if r == nil {
		return nil
	}
	message := m.Text(r.Message)
	if i := strings.Index(message, `{"`); i >= 0 { // a quoted return, which may have secret-looking keys
		message = message[:i] + string(m.json([]byte(message[i:])))
	}
	// Progress lines and lists show only a reason's start. No line may be moved there before it is masked.
	message = statetext.ErrorFirst(m.output(message, math.MaxInt))
	masked := *r
	masked.Lead = m.Text(r.Lead)
	return withMessage(masked, clip(message, maxReason))
}

// withMessage keeps a reason's lead only if the new message starts with it. So the lead never shows
// what the message hides, such as a part of a secret that reaches into the output.
func withMessage(r ci.Reason, message string) *ci.Reason {
	r.Message = message
	if _, quoted := r.Output(); !quoted {
		r.Lead = ""
	}
	return &r
}

func (m *Masker) warnings(warnings []string) []string {
	masked := slices.Clone(warnings)
	for i, warning := range warnings {
		masked[i] = m.output(warning, maxReason)
	}
	return masked
}
