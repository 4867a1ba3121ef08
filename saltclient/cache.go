package saltclient

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// Job looks a job up in the master's job cache, which costs the master about half a second.
func (c *Client) Job(ctx context.Context, jid string) (wire.Job, bool, error) {
	return c.job(ctx, jid, wholeJSON, format{asYAML, readWhole(wire.FromYAML)})
}

// JobInPages is Job for a job of any size. The job that it gives has only the last of the returns,
// and take is given the earlier ones as they arrive, also where the call fails in the end.
func (c *Client) JobInPages(ctx context.Context, jid string, take func([]wire.Return) error) (wire.Job, bool, error) {
	pager := wire.Pager{JID: jid, Take: take}
	return c.job(ctx, jid, format{asJSON, pager.JSON}, format{asYAML, pager.YAML})
}

func (c *Client) job(ctx context.Context, jid string, json, yaml format) (wire.Job, bool, error) {
	ret, err := c.listJob(ctx, jid, json)
	if statusOf(err) == http.StatusInternalServerError { // Salt cannot write a return that is not UTF-8 as JSON
		ret, err = c.listJob(ctx, jid, yaml)
	}
	if err != nil {
		return wire.Job{}, false, err
	}
	if ret.Value.Get("jid").String() != jid {
		return wire.Job{}, false, fail(Unknown, "the master could not read job %s from its job cache: see its log", jid)
	}
	job, found := wire.JobOf(ret.Value)
	return job, found, nil
}

// listJob gives up on an answer that brings no byte for callTimeout, since the call can be repeated.
// A master may also need that long for a large job, so the next call waits as long as Salt does.
func (c *Client) listJob(ctx context.Context, jid string, as format) (wire.Return, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	idleLimit := callTimeout
	if c.cacheWasSlow.Swap(false) {
		idleLimit = runnerTimeout + time.Second
	}
	var gaveUp atomic.Bool
	timer := time.AfterFunc(idleLimit, func() {
		gaveUp.Store(true)
		cancel()
	})
	defer timer.Stop()
	ret, err := c.run(ctx, format{as.accept, func(in io.Reader) (wire.Value, error) {
		return as.read(timedReader{in, timer, idleLimit})
	}}, "jobs.list_job", map[string]any{"jid": jid})
	if err != nil && gaveUp.Load() {
		c.cacheWasSlow.Store(true)
		return ret, fail(Unknown, "the master sent nothing of job %s from its job cache for %s", jid, idleLimit)
	}
	return ret, err
}

// timedReader runs a timer only while it waits for bytes.
type timedReader struct {
	io.Reader
	timer     *time.Timer
	idleLimit time.Duration
}

func (r timedReader) Read(p []byte) (int, error) {
	r.timer.Reset(r.idleLimit)
	defer r.timer.Stop()
	return r.Reader.Read(p)
}
