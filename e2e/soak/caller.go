package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
)

// caller is a CI job. It repeats a call until the service answers it.
type caller struct {
	client      harness.Client
	tag         string // the run's name, its idempotency key, and how the simulator knows it
	request     map[string]any
	async       bool
	cancelAfter time.Duration // zero for never
	force       bool

	verdict harness.Run
	err     error
}

func newCaller(n int, client harness.Client, random *rand.Rand) *caller {
	c := &caller{client: client, tag: fmt.Sprint("run-", n), async: random.IntN(2) == 0}
	c.request = map[string]any{"name": c.tag, "target": "web*", "sls": "app", "silence": "1s", "pillar": map[string]any{"tag": c.tag}}
	switch random.IntN(8) {
	case 0:
		c.request["batch"] = 2
	case 1:
		c.request["target"], c.request["target_type"] = "web1,web2,web3,web4", "list"
	}
	if c.async && random.IntN(10) == 0 {
		c.cancelAfter, c.force = time.Duration(1+random.IntN(600))*time.Millisecond, random.IntN(2) == 0
	}
	return c
}

func (c *caller) deploy() {
	key := "Idempotency-Key: " + c.tag
	if !c.async {
		c.verdict = c.call(http.MethodPost, "/v1/runs", c.request, key)
		return
	}
	// From here on it goes by the id, so a run that is lost cannot be made anew by its key.
	path := "/v1/runs/" + c.call(http.MethodPost, "/v1/runs", c.request, key, "Prefer: respond-async").ID
	if c.cancelAfter > 0 {
		time.Sleep(c.cancelAfter)
		c.call(http.MethodPost, fmt.Sprint(path, "/cancel?force=", c.force), nil)
	}
	c.verdict = c.call(http.MethodGet, path+"/verdict", nil)
}

// call repeats a request until the service answers it. It does nothing once a call has failed for good.
func (c *caller) call(method, path string, body any, headers ...string) harness.Run {
	for giveUp := time.Now().Add(harness.Patience); c.err == nil; time.Sleep(100 * time.Millisecond) {
		answer, err := c.client.Try(method, path, body, headers...)
		switch {
		case err == nil && slices.Contains([]int{http.StatusOK, http.StatusAccepted, http.StatusFailedDependency}, answer.Status):
			return answer.Run()
		case err == nil && answer.Status != http.StatusServiceUnavailable && answer.Status != http.StatusTooManyRequests:
			c.err = fmt.Errorf("%s %s: HTTP %d: %s", method, path, answer.Status, answer.Body)
		case time.Now().After(giveUp):
			c.err = fmt.Errorf("%s %s: no answer in %s", method, path, harness.Patience)
		}
	}
	return harness.Run{}
}
