package checkpoint

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
)

// rows is what the store keeps of a checkpoint.
type rows struct {
	writer     Writer
	whole      []byte
	amendments map[int][]byte
}

// save gives how many bytes it wrote, having checked that the run can be read back.
func (s *rows) save(t *testing.T, run *Run) int {
	t.Helper()
	whole, amendments, err := s.writer.Changes(run)
	if whole != nil {
		s.whole, s.amendments = whole, map[int][]byte{}
	}
	maps.Copy(s.amendments, amendments)
	read, readErr := s.read()
	if diff := cmp.Diff(*run, read); err != nil || readErr != nil || diff != "" {
		t.Fatalf("%v, %v, %s", err, readErr, diff)
	}
	return len(whole) + len(slices.Concat(slices.Collect(maps.Values(amendments))...))
}

func (s *rows) read() (Run, error) {
	run, err := Decode(s.whole)
	if err != nil {
		return run, err
	}
	err = run.Amend(slices.Collect(maps.Values(s.amendments)))
	return run, err
}

func rollout(waves int) Plan {
	p := Plan{Deadline: time.Unix(1, 0).UTC()}
	for n := range waves {
		p.Stages = append(p.Stages, &Stage{Minions: []string{fmt.Sprint("web", n)}, Status: ci.Pending})
	}
	return p
}

func TestAWaveStoresOnlyWhatItChanges(t *testing.T) {
	run, s := &Run{Version: Version, Work: rollout(30), Finally: rollout(30)}, &rows{}
	s.save(t, run)
	for i, stage := range slices.Concat(run.Work.Stages, run.Finally.Stages) {
		stage.Status, stage.Sent = ci.Running, &Publish{JID: fmt.Sprint(i)}
		began := s.save(t, run)
		stage.Sent.Confirmed = true
		if confirmed, again := s.save(t, run), s.save(t, run); max(began, confirmed) > 400 || again > 0 {
			t.Fatalf("wave %d wrote %d, %d and %d bytes", i, began, confirmed, again)
		}
		if stage.Status = ci.Passed; i == 20 {
			run.Secrets = []string{"learned"}
			s.save(t, run)
		}
	}
}

func TestADamagedAmendmentIsAnError(t *testing.T) {
	second := amendment{Index: 1}.number()
	for name, damage := range map[string]func(map[int][]byte){
		"a lost one":    func(a map[int][]byte) { delete(a, 0) },
		"no stage":      func(a map[int][]byte) { a[second] = []byte(`{"index": 1}`) },
		"no such stage": func(a map[int][]byte) { a[second] = []byte(`{"index": 3, "stage": {"status": "passed"}}`) },
		"an unknown field": func(a map[int][]byte) {
			a[second] = []byte(`{"index": 1, "stage": {"status": "pending", "published": true}}`)
		},
	} {
		run, s := &Run{Version: Version, Work: rollout(3)}, &rows{}
		s.save(t, run)
		run.Work.Stages[0].Status = ci.Passed
		run.Work.Stages[1].Status, run.Work.Stages[1].Sent = ci.Running, &Publish{JID: "1"}
		s.save(t, run)
		damage(s.amendments)
		if _, err := s.read(); err == nil {
			t.Errorf("%s is read", name)
		}
	}
}
