package plan

import (
	"maps"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
)

// maxListed bounds a list of facts, since Salt repeats a job's pillar in every return.
const maxListed = 1000

// facts are the value of the pillar key saltproof.
type facts map[string]any

// setList stores null for a list that is too long. A template fails on null, and might not notice a missing key.
func (f facts) setList(name string, ids []string) {
	if len(ids) > maxListed {
		f[name] = nil
	} else {
		f[name] = append([]string{}, ids...)
	}
}

func withFacts(req ci.Request, f facts) ci.Request {
	pillar := map[string]any{"saltproof": map[string]any(f)}
	maps.Copy(pillar, req.Pillar)
	req.Pillar = pillar // a function or a runner is not sent it
	return req
}

// onlyNamed reports whether an id is known only from the request, and so may be any text.
func onlyNamed(m ci.Minion) bool {
	return m.ReasonCode() == ci.CodeUnknownMinion || m.ReasonCode() == ci.CodeNotTargeted
}

// RequestAfterWork gives the request of the rollback or of finally, which follows this plan in a run.
func (p *Plan) RequestAfterWork(field string, run ci.Run) ci.Request {
	ran := func(m ci.Minion) bool { return m.Effect.Ran() }
	if field == ci.FieldRollback {
		ran = MayRollBack
	}
	f := facts{"run": run.ID, "status": p.State.Status}
	for name, fits := range map[string]func(ci.Minion) bool{
		"minions": ran,
		"passed":  func(m ci.Minion) bool { return m.Status == ci.Passed },
		"failed":  func(m ci.Minion) bool { return (m.Status == ci.Failed || m.Status == ci.NoReturn) && !onlyNamed(m) },
		"changed": func(m ci.Minion) bool { return ran(m) && (m.Counts.Changed > 0 || p.restarts[m.ID]) },
		"drained": func(m ci.Minion) bool { return m.Drained },
	} {
		f.setList(name, MinionsWhere(run.Minions, fits))
	}
	return withFacts(inheritWaits(**p.Request.Field(field), p.Request), f)
}

// AddWaveFacts gives the request of a try its pillar key, once the wave's results are known.
func (p *Plan) AddWaveFacts(s *checkpoint.Stage, try *Plan, runID string) {
	try.Request = withFacts(try.Request, p.waveFacts(s, runID))
}

func (p *Plan) waveFacts(s *checkpoint.Stage, runID string) facts {
	f := facts{"run": runID, "wave": s.Wave}
	wave := s.Minions
	for _, earlier := range slices.Backward(p.State.Stages[:p.next]) {
		if waveOf(earlier) != s.Wave || earlier.Kind == ci.StageFiles {
			break
		}
		wave = earlier.Minions
	}
	f.setList("minions", wave)
	if s.Kind == ci.StageBeforeWave {
		return f
	}
	// The stage's own minions are those that had passed when it began, whatever its tries have brought since.
	failed := without(wave, s.Minions)
	f["status"] = ci.Passed
	if len(failed) > 0 {
		f["status"] = ci.Failed
	}
	f.setList("passed", s.Minions)
	f.setList("failed", failed)
	f.setList("changed", only(wave, func(id string) bool { return p.minions[Work][id].Counts.Changed > 0 || p.restarts[id] }))
	return f
}
