package saltclient

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// filling is a return that alone fills a subscriber's share of uncompressed events.
var filling = `"` + strings.Repeat("x", plainLimit) + `"`

func TestASubscriberThatIsBehindHoldsUpNoOtherAndLosesNothing(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		slow, other, began := c.Subscribe("1"), c.Subscribe("2"), time.Now()
		b.fire("1", "first", filling)
		b.fire("1", "web1", `{"n": NaN, "id": 12345678901234567890}`)
		b.fire("1", "broken", `{`)
		b.fire("1", "second", filling)
		b.fire("1", "web2", "true")
		b.fire("2", "db1", "true")
		wantEvents(t, other, "db1")
		if waited := time.Since(began); waited > 0 {
			t.Errorf("the stream waited for %s", waited)
		}
		if held := c.stream.compressed.Load(); held == 0 || held > plainLimit/100 {
			t.Errorf("the compressed events take %d bytes", held)
		}

		var got []string
		for len(slow.Ready()) > 0 {
			<-slow.Ready()
			var batch []string
			for _, event := range slow.Take() {
				ret, ok := event.Return()
				batch = append(batch, fmt.Sprintf("%s %t %.40s", ret.Minion, ok, strings.ReplaceAll(ret.Value.Raw, "x", "")))
			}
			got = append(got, strings.Join(batch, "; "))
		}
		want := `first true "" | web1 true {"n": "NaN", "id": 12345678901234567890}; broken false ; second true "" | web2 true true`
		if strings.Join(got, " | ") != want || c.stream.compressed.Load() != 0 {
			t.Errorf("got %q, with %d bytes still counted", got, c.stream.compressed.Load())
		}
	})
}

func TestTheStreamWaitsOnlyForItsOnlySubscriber(t *testing.T) {
	for name, c := range map[string]struct {
		release func(*Client, *Subscription)
		after   time.Duration
	}{
		"until it takes":           {func(_ *Client, s *Subscription) { s.Take() }, 0},
		"until it closes":          {func(_ *Client, s *Subscription) { s.Close() }, 0},
		"until another subscribes": {func(c *Client, _ *Subscription) { c.Subscribe("2") }, 0},
		"once, if it is stuck":     {func(*Client, *Subscription) {}, maxStreamWait},
	} {
		t.Run(name, func(t *testing.T) {
			onBus(t, func(t *testing.T, b *bus, client *Client) {
				sub, began, sent := client.Subscribe("1"), time.Now(), make(chan struct{})
				go func() {
					defer close(sent)
					for _, value := range []string{filling, "1", "2", "3"} {
						b.fire("1", "web1", value)
					}
				}()
				synctest.Wait()
				select {
				case <-sent:
					t.Fatal("the stream did not wait")
				default:
				}
				c.release(client, sub)
				if <-sent; time.Since(began) != c.after {
					t.Errorf("the stream waited for %s", time.Since(began))
				}
			})
		})
	}
}

func TestTheWatcherGivesWayToALargeRunWhileItHasRoom(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		run, watcher := c.Subscribe("1"), c.Watch()
		wantTaken := func(want int, when string) {
			t.Helper()
			synctest.Wait()
			run.Take()
			<-watcher.Ready()
			if got := len(watcher.Take()); got != want {
				t.Errorf("%s, the watcher got %d events, want %d", when, got, want)
			}
		}
		wantTaken(1, "at first")
		b.fire("2", "web1", filling)
		wantTaken(1, "after a large return that no run follows")
		b.fire("1", "web1", "true")
		wantTaken(1, "after a run's small return")
		b.fire("1", "web2", filling)
		wantTaken(0, "after a run's large return")
		wantTaken(1, "once the run gets no more")
		c.stream.compressed.Add(compressedLimit)
		b.fire("1", "web3", filling)
		wantTaken(1, "with no room to wait")
	})
}

func TestBacklogsAreBoundedAndLeaveRoomForTheNext(t *testing.T) {
	var all subscribers
	first, second := &backlog{total: &all.compressed}, &backlog{total: &all.compressed}
	event := wire.Event{Kind: wire.JobReturn, Size: plainLimit}
	put := func(b *backlog, times int) {
		for range times {
			b.put(event, func() queued { return queued{event: event, cost: compressedLimit / 16} })
		}
	}
	drain := func(b *backlog) (kinds string) {
		for more := true; more; {
			var events []wire.Event
			events, more = b.take()
			for _, e := range events {
				kinds += map[wire.Kind]string{wire.JobReturn: ".", wire.Gap: "gap"}[e.Kind]
			}
		}
		return kinds
	}
	put(first, 100)
	put(second, 100)
	if first.cost != compressedLimit/2 || second.cost != compressedLimit/4 {
		t.Errorf("the backlogs hold %d and %d bytes", first.cost, second.cost)
	}
	first.take()
	put(first, 1) // the Gap that is still queued covers it
	got := drain(first)
	put(first, 2)
	if got += drain(first); got != "........gap.." {
		t.Errorf("got %s", got)
	}
	second.close()
	if put(second, 2); all.compressed.Load() != 0 {
		t.Errorf("%d bytes are still counted", all.compressed.Load())
	}
}
