package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	fastjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/saltproof/saltproof/ci"
)

// The values of the column detail_version.
const (
	gobDetail  = 1
	jsonDetail = 2
)

// storedDetail is version 2 of a detail. A large run has millions of states, so each of their fields
// is one list: that is much less JSON to write and read than an object for each state.
//
// What a minion returned is kept as a string, since it must come back to the byte even if it is not
// valid JSON. If it is not UTF-8 either, it is in NotText.
type storedDetail struct {
	IDs       []string       `json:"ids"`
	Names     []string       `json:"names"`
	Functions []string       `json:"functions"`
	SLS       []string       `json:"sls"`
	Statuses  []string       `json:"statuses"`
	Changed   []bool         `json:"changed"`
	Comments  []string       `json:"comments"`
	Changes   []string       `json:"changes"`
	Durations []float64      `json:"durations_ms"`
	Return    string         `json:"return"`
	NotText   map[int][]byte `json:"not_text,omitempty"` // by the index of the state, or returnIndex
}

const returnIndex = -1

var anyText = jsontext.AllowInvalidUTF8(true)

func storedDetailOf(detail ci.Detail) *storedDetail {
	n := len(detail.States)
	list := func() []string { return make([]string, n) }
	d := &storedDetail{
		IDs: list(), Names: list(), Functions: list(), SLS: list(), Statuses: list(), Comments: list(), Changes: list(),
		Changed: make([]bool, n), Durations: make([]float64, n), NotText: map[int][]byte{},
	}
	text := func(index int, raw []byte) string {
		if utf8.Valid(raw) {
			return string(raw)
		}
		d.NotText[index] = raw
		return ""
	}
	for i, s := range detail.States {
		d.IDs[i], d.Names[i], d.Functions[i], d.SLS[i], d.Statuses[i] = s.ID, s.Name, s.Function, s.SLS, string(s.Status)
		d.Changed[i], d.Comments[i], d.Changes[i], d.Durations[i] = s.Changed, s.Comment, text(i, s.Changes), finite(s.DurationMS)
	}
	d.Return = text(returnIndex, detail.Return)
	return d
}

func (d *storedDetail) detail() (detail ci.Detail, err error) {
	lengths := []int{len(d.IDs), len(d.Names), len(d.Functions), len(d.SLS), len(d.Statuses), len(d.Changed), len(d.Comments), len(d.Changes), len(d.Durations)}
	if d.IDs == nil || slices.Min(lengths) != slices.Max(lengths) {
		return detail, errors.New("its lists of states are missing, or differ in length")
	}
	raw := func(index int, text string) []byte {
		if text == "" {
			return d.NotText[index]
		}
		return []byte(text)
	}
	detail.States = slices.Grow(detail.States, len(d.IDs))
	for i, id := range d.IDs {
		detail.States = append(detail.States, ci.State{
			ID: id, Name: d.Names[i], Function: d.Functions[i], SLS: d.SLS[i], Status: ci.Status(d.Statuses[i]),
			Changed: d.Changed[i], Comment: d.Comments[i], Changes: raw(i, d.Changes[i]), DurationMS: d.Durations[i],
		})
	}
	detail.Return = raw(returnIndex, d.Return)
	return detail, nil
}

// detailBuffers saves growing a buffer for each of a large run's results.
var detailBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func encodeDetail(detail ci.Detail) ([]byte, error) {
	text := detailBuffers.Get().(*bytes.Buffer)
	defer detailBuffers.Put(text)
	text.Reset()
	if err := fastjson.MarshalWrite(text, storedDetailOf(detail), anyText); err != nil {
		return nil, err
	}
	return compressor.EncodeAll(text.Bytes(), make([]byte, 0, text.Len()/8)), nil
}

func decodeDetail(version int, stored []byte) (detail ci.Detail, err error) {
	plain, err := decompressor.DecodeAll(stored, nil)
	if err != nil {
		return detail, err
	}
	switch version {
	case gobDetail:
		return decodeGobDetail(plain)
	case jsonDetail:
		var d storedDetail
		if err := fastjson.Unmarshal(plain, &d); err != nil {
			return detail, err
		}
		return d.detail()
	}
	return detail, fmt.Errorf("its version is %d, and this saltproof knows up to %d", version, jsonDetail)
}
