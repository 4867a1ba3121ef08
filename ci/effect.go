package ci

// Effect is what the work has done to a minion.
type Effect string

// The effects.
const (
	EffectApplied   Effect = "applied"   // the work passed there
	EffectPartial   Effect = "partial"   // the work began there, and is not known to have passed
	EffectUntouched Effect = "untouched" // none of the work ran there
	EffectUnknown   Effect = "unknown"   // it is not known whether the work began there
)

// Ran reports whether the work is known to have begun.
func (e Effect) Ran() bool { return e == EffectApplied || e == EffectPartial }

// Assessed gives the minion with its Effect and MayBeWorking. Unless it has an effect already, they
// follow from its status and reason, which must then be those of the work itself.
func (m Minion) Assessed() Minion {
	if m.Effect != "" {
		return m
	}
	code := m.ReasonCode()
	noStateRan := m.Counts.States == 0 && (code == CodeBusy || code == CodeRenderError || code == CodeNoStates)
	switch {
	case m.Status == Passed || code == CodeChanged || code == CodeNotIdempotent:
		m.Effect = EffectApplied
	case m.Status == NotRun || noStateRan || code == CodeUnknownMinion || code == CodeNotTargeted:
		m.Effect = EffectUntouched
	case code == CodeDuplicateID:
		m.Effect, m.MayBeWorking = EffectPartial, true
	case m.Status == Failed || code == CodeUnverified:
		m.Effect = EffectPartial
	case code == CodeJobLost:
		m.Effect = EffectUnknown
	default:
		m.Effect, m.MayBeWorking = EffectUnknown, true
	}
	return m
}
