package saltclient

import (
	"fmt"
	"testing"
)

func TestASubscriptionFollowsOtherJobsAndTheirStops(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		sub := c.Subscribe("1")
		defer sub.Close()
		b.fire("1", "first", "true")
		wantEvents(t, sub, "first")

		sub.Follow(false, "2", "3")
		b.fire("1", "dropped", "true")
		b.fire("3", "third", "true")
		for _, stopped := range []string{"1", "2"} {
			fmt.Fprintf(b.stream(), "tag: salt/job/9/new\ndata: {\"data\": {\"fun\": \"state.soft_kill\", \"arg\": [%q]}}\n\n", stopped)
		}
		wantEvents(t, sub, "third", "")
	})
}
