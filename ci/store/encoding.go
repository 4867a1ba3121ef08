package store

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"math"

	fastjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/klauspost/compress/zstd"

	"github.com/saltproof/saltproof/ci"
)

// lenient takes whatever a minion may send: a run whose result cannot be saved could never end.
var lenient = fastjson.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
	jsonv1.OmitEmptyWithLegacySemantics(true), fastjson.WithMarshalers(fastjson.MarshalToFunc(writeFinite)))

func writeFinite(encoder *jsontext.Encoder, f float64) error {
	return encoder.WriteToken(jsontext.Float(finite(f)))
}

// finite gives 0 for a duration that JSON has no number for.
func finite(f float64) float64 {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return 0
	}
	return f
}

// Neither can fail with these options. Each unit of concurrency keeps tables of its own.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(1<<20))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(2))
)

// storedRun is a run as its columns hold it.
type storedRun struct {
	head      []byte
	minionIDs string // empty once the run has finished, when run_minions has them
	fleet     []byte

	lockHolder sql.NullString // not stored, but found as the run is read
}

// runLists is the part of a run that grows with the number of minions. Its column is named fleet,
// and has nothing to do with the type Fleet.
type runLists struct {
	Minions        []ci.Minion `json:"minions"`
	Steps          []ci.Step   `json:"steps"`
	FinallyMinions []ci.Minion `json:"finally_minions"`
	FinallySteps   []ci.Step   `json:"finally_steps"`

	RollbackMinions []ci.Minion `json:"rollback_minions,omitempty"`
	RollbackSteps   []ci.Step   `json:"rollback_steps,omitempty"`
	PassedEarlier   []string    `json:"passed_earlier,omitempty"`
}

func listsOf(run ci.Run) runLists {
	f := runLists{Minions: run.Minions, Steps: run.Steps, PassedEarlier: run.PassedEarlier}
	if run.Rollback != nil {
		f.RollbackMinions, f.RollbackSteps = run.Rollback.Minions, run.Rollback.Steps
	}
	if run.Finally != nil {
		f.FinallyMinions, f.FinallySteps = run.Finally.Minions, run.Finally.Steps
	}
	return f
}

func encodeRun(run ci.Run) (stored storedRun, err error) {
	f := listsOf(run)
	run.Minions, run.Steps, run.PassedEarlier, run.Links = nil, nil, nil, nil
	run.Rollback, run.Finally = outcomeWithLists(run.Rollback, nil, nil), outcomeWithLists(run.Finally, nil, nil)
	if !run.Status.Finished() {
		stored.minionIDs = minionIDs(f)
	}
	// Only encoding/json knows the json.Number in a request.
	if stored.head, err = json.Marshal(run); err != nil {
		return stored, err
	}
	text, err := fastjson.Marshal(&f, lenient)
	stored.fleet = compressor.EncodeAll(text, nil)
	return stored, err
}

func (stored storedRun) decode() (ci.Run, error) {
	run, err := stored.decodeHead()
	if err != nil {
		return ci.Run{}, err
	}
	f, err := decodeLists(stored.fleet)
	if err != nil {
		return ci.Run{}, err
	}
	return withLists(run, f), nil
}

func decodeLists(stored []byte) (f runLists, err error) {
	text, err := decompressor.DecodeAll(stored, nil)
	if err == nil {
		err = fastjson.Unmarshal(text, &f, lenient)
	}
	return f, unreadable(err)
}

// decodeHead gives the run with its minions and steps left empty.
func (stored storedRun) decodeHead() (run ci.Run, err error) {
	decoder := json.NewDecoder(bytes.NewReader(stored.head))
	decoder.UseNumber()
	if err = decoder.Decode(&run); err == nil && run.ID == "" {
		err = errors.New("the run has no id")
	}
	if err != nil {
		return ci.Run{}, unreadable(err)
	}
	addFormat1Kinds(run.Stages)
	if run.Status == ci.Queued { // its owner does not save it each time the lock passes on
		run.WaitingFor = stored.lockHolder.String
	}
	return withLists(run, runLists{}), nil
}

// withLists puts the minions and steps back. It leaves no list nil, so that none is served as null.
func withLists(run ci.Run, f runLists) ci.Run {
	run.Minions, run.Steps, run.Warnings, run.JIDs = orEmpty(f.Minions), orEmpty(f.Steps), orEmpty(run.Warnings), orEmpty(run.JIDs)
	run.Rollback, run.Finally = outcomeWithLists(run.Rollback, f.RollbackMinions, f.RollbackSteps), outcomeWithLists(run.Finally, f.FinallyMinions, f.FinallySteps)
	run.PassedEarlier = f.PassedEarlier
	return run
}

// outcomeWithLists gives a copy of an outcome, which may be nil, with other minions and steps.
func outcomeWithLists(o *ci.Outcome, minions []ci.Minion, steps []ci.Step) *ci.Outcome {
	if o == nil {
		return nil
	}
	copied := *o
	copied.Minions, copied.Steps, copied.Warnings = orEmpty(minions), orEmpty(steps), orEmpty(o.Warnings)
	return &copied
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func encodeResult(result ci.Result) (head, detail []byte, err error) {
	detail, result.Detail = encodeDetail(result.Detail), ci.Detail{}
	head, err = fastjson.Marshal(&result, lenient)
	return head, detail, err
}

// storedResult is a result as its columns hold it, the detail aside.
type storedResult struct {
	finally       bool
	stage, minion string
	step          int
	head          []byte
}

func (r storedResult) decodeHead() (result ci.Result, err error) {
	err = fastjson.Unmarshal(r.head, &result, lenient)
	// The ids themselves may differ: the column shortens a long one, and JSON mends invalid UTF-8.
	if err == nil && (result.Finally != r.finally || result.Step != r.step || (result.ID == "") != (r.minion == "")) {
		err = errors.New("the result is not the one that its key names")
	}
	return result, unreadable(err)
}
