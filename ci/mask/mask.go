// Package mask takes secrets out of requests and results, before they are stored or shown.
package mask

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/saltproof/saltproof/ci"
)

// Masked stands where a secret was.
const Masked = "[masked]"

// Longer text keeps its head and its tail.
const (
	maxValue  = 64 << 10
	maxReason = 2 << 10
)

// Masker knows one run's secrets. It is safe for concurrent use, and masking twice changes nothing more.
type Masker struct {
	patterns  []*regexp.Regexp
	showDiffs bool

	index    atomic.Pointer[index] // replaced, never changed, so that masking takes no lock
	learning sync.Mutex
	secrets  map[string]bool
}

// New makes a masker that knows the secrets of a request, of its finally, and of any further
// decoded JSON values, such as the arguments of a job that something else started.
func New(patterns []*regexp.Regexp, req ci.Request, more ...any) *Masker {
	m := &Masker{patterns: patterns, showDiffs: req.ShowDiffs, secrets: map[string]bool{}}
	m.index.Store(&index{})
	var found []string
	for r := &req; r != nil; r = r.Finally {
		found = secretsIn(append(found, r.Secrets...), []any{r.Pillar, r.Args, r.Kwargs, decoded(r.Expect.Returns)}, false)
	}
	m.add(secretsIn(found, more, false))
	return m
}

// decoded keeps numbers as they were written. It gives nil for no JSON at all.
func decoded(raw json.RawMessage) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(raw)))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// Learn adds the secrets in a decoded JSON value.
func (m *Masker) Learn(value any) { m.add(secretsIn(nil, value, false)) }

func (m *Masker) add(secrets []string) {
	m.learning.Lock()
	defer m.learning.Unlock()
	before := len(m.secrets)
	for _, secret := range secrets {
		m.secrets[secret] = true
	}
	if len(m.secrets) > before {
		m.index.Store(newIndex(m.secrets))
	}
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
	for _, text := range []*string{&r.Name, &r.Source.URL, &r.Source.Project, &r.Source.Ref, &r.Source.Commit, &r.Source.User} {
		*text = m.Text(*text)
	}
	if r.Finally != nil {
		r.Finally = new(m.Request(*r.Finally))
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
	r.Reason = m.reason(r.Reason)
	r.Warnings = m.warnings(r.Warnings)
	r.Return = m.json(r.Return)
	for i := range r.States {
		s := &r.States[i]
		s.ID, s.Name, s.Comment = m.output(s.ID, maxValue), m.output(s.Name, maxValue), m.output(s.Comment, maxValue)
		s.Changes = m.json(s.Changes)
	}
}

// Outcome masks an outcome in place, as Result does. Statuses, codes and minion ids stay.
func (m *Masker) Outcome(o *ci.Outcome) {
	o.Reason = m.reason(o.Reason)
	o.Warnings = m.warnings(o.Warnings)
	for i := range o.Minions {
		o.Minions[i].Reason = m.reason(o.Minions[i].Reason)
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
	return &ci.Reason{Code: r.Code, Message: m.output(message, maxReason)}
}

func (m *Masker) warnings(warnings []string) []string {
	masked := slices.Clone(warnings)
	for i, warning := range warnings {
		masked[i] = m.output(warning, maxReason)
	}
	return masked
}
