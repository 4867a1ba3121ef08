package saltclient

import (
	"context"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// callTimeout outlasts the minute for which salt-api waits on a stalled master.
	callTimeout = 90 * time.Second
	// runnerTimeout outlasts the 300 s (rest_timeout) for which rest_cherrypy waits for a runner.
	// rest_tornado has no limit of its own.
	runnerTimeout = 330 * time.Second
)

// lowstate is one command in salt-api's terms. Callers' values go only into Arg and Kwarg, so
// that they cannot name another client, target or token.
type lowstate struct {
	Client     string         `json:"client"`
	Function   string         `json:"fun"`
	Target     any            `json:"tgt,omitempty"`
	TargetType string         `json:"tgt_type,omitempty"`
	JID        string         `json:"jid,omitempty"`
	Arg        []any          `json:"arg,omitempty"`
	Kwarg      map[string]any `json:"kwarg,omitempty"`
	Timeout    int            `json:"timeout,omitempty"`
	StartEvent bool           `json:"start_event,omitempty"`
	FullReturn bool           `json:"full_return,omitempty"`
}

// call sends one command and gives its answer.
func (c *Client) call(ctx context.Context, as format, low lowstate) (answer wire.Value, err error) {
	ctx, cancel := context.WithTimeout(ctx, low.timeLimit())
	defer cancel()
	c.calls.WithLabelValues(low.metricLabel()).Inc()
	began := time.Now()
	err = c.withToken(ctx, func(token string) error {
		answer, err = c.post(ctx, "/", token, as, []lowstate{low})
		if err == nil && answer.Type == gjson.String {
			err = tornadoRefusal(answer.Str)
		}
		return err
	})
	switch {
	case err == nil && answer.Raw != "{}": // a target that matches nothing fires no event
		c.stream.expectEventSince(began)
	case KindOf(err) == Denied:
		grant := low.Function
		if low.Client != "local_async" {
			grant = "'@runner': [" + grant + "]"
		}
		err = fail(Denied, "Salt does not let %q run %s: add %s to that user's external_auth on the master",
			c.config.Username, low.Function, grant)
	case KindOf(err) == Disabled:
		err = fail(Disabled, "salt-api's client %s is disabled: add it to netapi_enable_clients on the master, and restart salt-api", low.Client)
	case low.Client == "runner" && KindOf(err) == Unknown && err != nil &&
		(statusOf(err) == http.StatusGatewayTimeout || time.Since(began) >= low.timeLimit()):
		err = fail(Unknown, "the runner %s had not ended after %s, and may still be running: salt-api waits 300 s for it, "+
			"and a proxy in front of it may wait less (nginx: proxy_read_timeout)", low.Function, time.Since(began).Round(time.Second))
	}
	return answer, err
}

// timeLimit gives a runner as long as Salt does.
func (low lowstate) timeLimit() time.Duration {
	if low.Client == "runner" {
		return runnerTimeout
	}
	return callTimeout
}

func (low lowstate) metricLabel() string {
	switch {
	case low.Function == "saltutil.find_job":
		return "probe"
	case low.Function == "jobs.list_job" || low.Function == "jobs.lookup_jid":
		return "job_cache"
	case low.Client == "local_async":
		return "publish"
	}
	return "runner"
}
