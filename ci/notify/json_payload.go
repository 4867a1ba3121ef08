package notify

import (
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

// The types in this file are a contract, which docs/notifications.md describes: add fields, and change none.

const (
	jsonCauses   = 10
	jsonMinions  = 20
	jsonNameSize = 255 // a minion's id is a file's name on the master, so it fits
)

type envelope struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      any       `json:"data"`
}

type runData struct {
	ID         string        `json:"id"`
	Name       string        `json:"name"`
	Kind       ci.Kind       `json:"kind"`
	DryRun     bool          `json:"dry_run"`
	Caller     string        `json:"caller"`
	Status     ci.Status     `json:"status"`
	Passed     bool          `json:"passed"`
	Headline   string        `json:"headline"`
	Reason     *ci.Reason    `json:"reason,omitempty"`
	Summary    ci.Summary    `json:"summary"`
	Causes     []causeData   `json:"causes"`
	CauseCount int           `json:"cause_count"`
	Approval   *approvalData `json:"approval,omitempty"`
	Source     sourceData    `json:"source"`
	CreatedAt  time.Time     `json:"created_at,omitzero"`
	StartedAt  time.Time     `json:"started_at,omitzero"`
	FinishedAt time.Time     `json:"finished_at,omitzero"`
	URL        string        `json:"url,omitempty"`

	Environment string `json:"environment,omitempty"`
}

type causeData struct {
	Title    string    `json:"title"`
	Detail   string    `json:"detail"`
	Status   ci.Status `json:"status"`
	Where    string    `json:"where,omitempty"`
	Rollback bool      `json:"rollback,omitempty"`
	Finally  bool      `json:"finally,omitempty"`
	Count    int       `json:"count"`
	Minions  []string  `json:"minions"`
}

type approvalData struct {
	Point ci.ApprovalPoint `json:"point"`
	Until time.Time        `json:"until"`
}

type sourceData struct {
	URL     string `json:"url,omitempty"`
	Project string `json:"project,omitempty"`
	Ref     string `json:"ref,omitempty"`
	Commit  string `json:"commit,omitempty"`
	User    string `json:"user,omitempty"`
}

type fleetData struct {
	Headline       string           `json:"headline"`
	Failing        []fleetCauseData `json:"failing"`
	FailingCount   int              `json:"failing_count"`
	Recovered      []fleetCauseData `json:"recovered"`
	RecoveredCount int              `json:"recovered_count"`
	URL            string           `json:"url,omitempty"`
	Environment    string           `json:"environment,omitempty"`
}

type fleetCauseData struct {
	SLS     string    `json:"sls"`
	State   string    `json:"state,omitempty"`
	Reason  ci.Reason `json:"reason"`
	Since   time.Time `json:"since"`
	Count   int       `json:"count"`
	Minions []string  `json:"minions"`
}

func jsonPayload(what notice) envelope {
	if what.event != Fleet {
		return envelope{"run." + string(what.event), what.at, newRunData(what)}
	}
	change := what.fleet
	return envelope{"fleet.changed", what.at, fleetData{
		Headline: fleetHeadline(change, what.environment), URL: linkAddress(what.link), Environment: what.environment,
		Failing: firstOf(change.Failing, jsonCauses, newFleetCauseData), FailingCount: len(change.Failing),
		Recovered: firstOf(change.Recovered, jsonCauses, newFleetCauseData), RecoveredCount: len(change.Recovered),
	}}
}

func newRunData(what notice) runData {
	run, source := what.run, what.run.Request.Source
	data := runData{
		ID: run.ID, Name: jsonName(run.Request.Name), Kind: run.Request.Kind, DryRun: run.Request.DryRun(), Caller: jsonName(run.Caller),
		Status: run.Status, Passed: run.Passed, Summary: run.Summary,
		Causes: firstOf(what.causes, jsonCauses, newCauseData), CauseCount: len(what.causes),
		Source:    sourceData{linkAddress(source.URL), jsonName(source.Project), jsonName(source.Ref), jsonName(source.Commit), jsonName(source.User)},
		CreatedAt: run.CreatedAt, StartedAt: run.StartedAt, FinishedAt: run.FinishedAt, URL: linkAddress(what.link), Environment: run.Environment,
	}
	headline := report.Headline(run)
	if awaited, _ := run.Awaited(); what.event == Approval {
		headline, data.Approval = approvalHeadline(run), &approvalData{awaited.Point, awaited.Until}
	}
	data.Headline = escape(oneLine(headline), headlineSize, nil)
	if run.Reason != nil {
		data.Reason = new(jsonReason(*run.Reason))
	}
	return data
}

func newCauseData(c report.Cause) causeData {
	return causeData{
		Title: escape(c.Title, titleSize, nil), Detail: escape(excerpt(c.Detail), detailSize, nil), Status: c.Status,
		Where: c.Where(), Rollback: c.Rollback, Finally: c.Finally, Count: len(c.Minions), Minions: firstOf(c.Minions, jsonMinions, jsonName),
	}
}

func newFleetCauseData(c ci.FleetCause) fleetCauseData {
	return fleetCauseData{jsonName(c.SLS), jsonName(c.State), jsonReason(c.Reason), c.Since.UTC(), c.Count, firstOf(c.Minions, jsonMinions, jsonName)}
}

func jsonName(name string) string { return escape(name, jsonNameSize, nil) }

func jsonReason(reason ci.Reason) ci.Reason {
	return ci.Reason{Code: reason.Code, Message: escape(reason.Message, detailSize, nil)}
}

// firstOf converts at most so many items. It never gives nil, which would be sent as null.
func firstOf[From, To any](items []From, most int, convert func(From) To) []To {
	converted := []To{}
	for _, item := range items[:min(len(items), most)] {
		converted = append(converted, convert(item))
	}
	return converted
}
