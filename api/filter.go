package api

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

var (
	listParams     = []string{"status", "name", "sls", "search", "minion", "minion_status", "since", "until", "caller", "cursor", "limit"}
	runStatuses    = []string{string(ci.Queued), string(ci.Running), string(ci.Passed), string(ci.Failed), string(ci.Error), string(ci.Canceled)}
	minionStatuses = []string{string(ci.Pending), string(ci.Passed), string(ci.Failed), string(ci.NoReturn), string(ci.NotRun), string(ci.Unverified)}
)

// maxFilterText bounds what is matched against every run. A name has at most 255 bytes before it is masked.
const maxFilterText = 1024

// readFilter gives the filter of a list of runs. problems are those of the list page's fields, which
// shows them all. It takes an empty parameter for an absent one, which is how a form sends a blank field.
func readFilter(c echo.Context, now time.Time) (filter store.Filter, problems []*ci.FieldError, err error) {
	filter = store.Filter{
		Status: ci.Status(c.QueryParam("status")), NameGlob: c.QueryParam("name"), SLS: c.QueryParam("sls"), Search: c.QueryParam("search"),
		Minion: c.QueryParam("minion"), MinionStatus: ci.Status(c.QueryParam("minion_status")), Cursor: c.QueryParam("cursor"),
	}
	if filter.Caller, err = identity(c).Lists(c.QueryParam("caller")); err != nil {
		return store.Filter{}, nil, err
	}
	if filter.Limit, err = readLimit(c, store.DefaultLimit, store.MaxLimit); err != nil {
		return store.Filter{}, nil, err
	}
	addProblem := func(field, format string, args ...any) {
		problems = append(problems, &ci.FieldError{Field: field, Message: fmt.Sprintf(format, args...)})
	}
	if status := string(filter.Status); status != "" && !slices.Contains(runStatuses, status) {
		addProblem("status", "is not the status of a run; %s", suggestion(status, runStatuses))
	}
	if status := string(filter.MinionStatus); status != "" && !slices.Contains(minionStatuses, status) {
		addProblem("minion_status", "is not the status of a minion; %s", suggestion(status, minionStatuses))
	}
	for _, name := range []string{"name", "sls", "search"} {
		if len(c.QueryParam(name)) > maxFilterText {
			addProblem(name, "is over the limit of %d bytes", maxFilterText)
		}
	}
	// A name may hold a lone [, but an SLS cannot.
	if err := ci.CheckGlob(filter.SLS); filter.SLS != "" && err != nil {
		addProblem("sls", "is not a glob: %v", err)
	}
	if filter.Since, _, err = parseMoment(c.QueryParam("since"), now); err != nil {
		addProblem("since", "%v", err)
	}
	var isDate bool
	if filter.Until, isDate, err = parseMoment(c.QueryParam("until"), now); err != nil {
		addProblem("until", "%v", err)
	} else if isDate {
		filter.Until = filter.Until.AddDate(0, 0, 1) // so that since and until of one date give that day
	}
	if !filter.Until.IsZero() && !filter.Since.Before(filter.Until) {
		addProblem("until", "must be later than since")
	}
	return filter, problems, nil
}

// parseMoment reads a time ago, a date in UTC or an RFC 3339 time. Empty text gives the zero time.
func parseMoment(text string, now time.Time) (moment time.Time, isDate bool, err error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, false, nil
	}
	if ago, ok := ci.ParseDays(text); ok && len(text) <= len("9999d") {
		return now.UTC().Add(-ago), false, nil
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), false, nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		// The year 1 would be the zero time, which is no filter.
		if moment, err := time.Parse(layout, text); err == nil && moment.Year() >= 1970 {
			return moment, layout == time.DateOnly, nil
		}
	}
	if _, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)); err == nil && strings.Contains(text, " ") {
		return time.Time{}, false, errors.New("has a blank where its + should be; in a URL, write %2B")
	}
	return time.Time{}, false, errors.New("must be a time ago such as 24h or 7d, a date such as 2026-03-04, or a time such as 2026-03-04T12:00:00Z")
}
