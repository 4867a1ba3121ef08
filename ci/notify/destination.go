package notify

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// Format is the form in which a destination takes its messages.
type Format string

// The formats.
const (
	Slack Format = "slack" // an incoming webhook of Slack or Mattermost
	Teams Format = "teams" // an Adaptive Card, for a webhook of Teams Workflows
	JSON  Format = "json"  // data for a program, signed by the Standard Webhooks scheme
)

// Event is something that a destination can be told of.
type Event string

// The events.
const (
	Failed    Event = "failed"    // a run ended as failed, error or canceled
	Recovered Event = "recovered" // a named run passed, and the one before it did not
	Passed    Event = "passed"    // a run passed; a destination that also has Recovered gets one message for both
	Approval  Event = "approval"  // a run began to wait for an approval
	Fleet     Event = "fleet"     // causes of failure in the fleet came or went
)

// Destination is a webhook, with what it is told and how.
type Destination struct {
	Name   string   // stands for it in the outbox, the log and the metrics
	URL    string   // a secret
	Runs   []string // globs on the names of the runs that it is sent; none means all runs
	Format Format   // Slack by default
	Secret string   // signs JSON: "whsec_" and 24 to 64 bytes in base64
	// Events are by default Failed, Recovered, Approval and, unless there are Runs, Fleet.
	Events      []Event
	SkipDryRuns bool
}

// Webhook is one Slack incoming webhook: a Destination with the default events, less Approval.
type Webhook struct {
	Name string   // stands for it in the outbox, the log and the metrics
	URL  string   // a secret
	Runs []string // globs on the names of the runs that it is sent; none means all runs
}

func (w Webhook) destination() Destination {
	d := Destination{Name: w.Name, URL: w.URL, Runs: w.Runs}
	d.Events = slices.DeleteFunc(d.events(), func(e Event) bool { return e == Approval })
	return d
}

// Check says what is wrong with a destination. Its error holds neither the URL nor the secret.
func (d Destination) Check() error {
	switch {
	case d.Name == "" || strings.Contains(d.Name, "://"):
		return errors.New("give it a short name, which stands for its secret URL in logs")
	case !slices.Contains([]Format{Slack, Teams, JSON}, d.format()):
		return fmt.Errorf("the format of %q must be slack, teams or json", d.Name)
	case webURL(d.URL) == nil:
		return fmt.Errorf("the URL of %q is not an http:// or https:// address: copy it from %s again", d.Name, recipients[d.format()].name)
	case d.format() != JSON && d.Secret != "":
		return fmt.Errorf("%q has a secret, but only the format json is signed: set that format, or leave the secret out", d.Name)
	case d.format() == JSON && signingKey(d.Secret) == nil:
		return fmt.Errorf(`%q needs a secret to sign with, which is "whsec_" and 24 to 64 bytes in base64; make one with: echo "whsec_$(openssl rand -base64 32)"`, d.Name)
	case d.Events != nil && len(d.Events) == 0:
		return fmt.Errorf("%q has no events: name some, or leave events out for the default ones", d.Name)
	}
	for i, event := range d.Events {
		if !slices.Contains([]Event{Failed, Recovered, Passed, Approval, Fleet}, event) {
			return fmt.Errorf("events[%d] of %q must be failed, recovered, passed, approval or fleet", i, d.Name)
		}
	}
	for _, glob := range d.Runs {
		if err := ci.CheckGlob(glob); err != nil && glob != "" { // the empty glob selects runs without a name
			return fmt.Errorf("%q in the runs of %q is not a glob: %w", glob, d.Name, err)
		}
	}
	return nil
}

// webURL gives nil unless the text is an http or https address.
func webURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil
	}
	return u
}

func (d Destination) format() Format { return cmp.Or(d.Format, Slack) }

func (d Destination) events() []Event {
	switch {
	case d.Events != nil:
		return d.Events
	case len(d.Runs) > 0: // a channel for some runs has not asked for the whole fleet
		return []Event{Failed, Recovered, Approval}
	}
	return []Event{Failed, Recovered, Approval, Fleet}
}

func (d Destination) has(event Event) bool { return slices.Contains(d.events(), event) }

func (d Destination) wantsRun(run ci.Run) bool {
	switch {
	case d.SkipDryRuns && run.Request.DryRun(), len(d.Runs) > 0 && !ci.Matches(d.Runs, run.Request.Name):
		return false
	case !run.Status.Finished():
		return run.AwaitingApproval && d.has(Approval)
	case run.Status == ci.Passed:
		// Whether a named pass is a recovery is looked up at delivery, so that the verdict does not wait for it.
		return d.has(Passed) || d.has(Recovered) && run.Request.Name != ""
	}
	return d.has(Failed)
}
