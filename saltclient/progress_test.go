package saltclient

import (
	"slices"
	"testing"

	"github.com/saltproof/saltproof/saltclient/wire"
)

func TestProgressGoesOnlyToThoseWhoFollowIt(t *testing.T) {
	all, event := newSubscribers(), wire.EventOf("salt/job/1/prog/web1/0")
	job, everyJob, progress := &Subscription{from: all}, &Subscription{from: all}, &Subscription{from: all}
	job.Follow(false, "1")
	if everyJob.Follow(true); all.wants(event) {
		t.Error("its data is read for nobody")
	}
	progress.Follow(false, wire.ProgressKey("1"))
	if to, _ := all.of(event); !all.wants(event) || !slices.Equal(to, []*Subscription{progress}) {
		t.Errorf("it goes to %v", to)
	}
}
