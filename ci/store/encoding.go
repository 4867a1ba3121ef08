package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"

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
	minionIDs string
	fleet     []byte
}

// fleet is the part of a run that grows with the number of minions.
type fleet struct {
	Minions        []ci.Minion `json:"minions"`
	Steps          []ci.Step   `json:"steps"`
	FinallyMinions []ci.Minion `json:"finally_minions"`
	FinallySteps   []ci.Step   `json:"finally_steps"`
}

func encodeRun(run ci.Run) (stored storedRun, err error) {
	f := fleet{Minions: run.Minions, Steps: run.Steps}
	run.Minions, run.Steps, run.Links = nil, nil, nil
	if run.Finally != nil {
		finally := *run.Finally
		f.FinallyMinions, f.FinallySteps = finally.Minions, finally.Steps
		finally.Minions, finally.Steps, run.Finally = nil, nil, &finally
	}
	var ids []byte
	for _, minions := range [][]ci.Minion{f.Minions, f.FinallyMinions} {
		for _, minion := range minions {
			ids = appendMinionID(ids, minion.ID)
		}
	}
	stored.minionIDs = string(ids)
	// Only encoding/json knows the json.Number in a request.
	if stored.head, err = json.Marshal(run); err != nil {
		return stored, err
	}
	text, err := fastjson.Marshal(&f, lenient)
	stored.fleet = compressor.EncodeAll(text, nil)
	return stored, err
}

// appendMinionID writes an id so that it is found in a list of them only as a whole.
func appendMinionID(list []byte, id string) []byte {
	return strconv.AppendQuoteToASCII(append(list, '\n'), id)
}

func (stored storedRun) decode() (ci.Run, error) {
	run, err := stored.decodeHead()
	if err != nil {
		return ci.Run{}, err
	}
	var f fleet
	text, err := decompressor.DecodeAll(stored.fleet, nil)
	if err == nil {
		err = fastjson.Unmarshal(text, &f, lenient)
	}
	if err != nil {
		return ci.Run{}, unreadable(err)
	}
	return withFleet(run, f), nil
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
	return withFleet(run, fleet{}), nil
}

// withFleet puts the minions and steps back. It leaves no list nil, so that none is served as null.
func withFleet(run ci.Run, f fleet) ci.Run {
	run.Minions, run.Steps, run.Warnings, run.JIDs = orEmpty(f.Minions), orEmpty(f.Steps), orEmpty(run.Warnings), orEmpty(run.JIDs)
	if o := run.Finally; o != nil {
		o.Minions, o.Steps, o.Warnings = orEmpty(f.FinallyMinions), orEmpty(f.FinallySteps), orEmpty(o.Warnings)
	}
	return run
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func encodeResult(result ci.Result) (head, detail []byte, err error) {
	if detail, err = encodeDetail(result.Detail); err != nil {
		return nil, nil, err
	}
	result.Detail = ci.Detail{}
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
