package store

import (
	"bytes"
	"encoding/json"
	"fmt"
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

// A detail is stored under the JSON tags of ci.Detail, which the API has fixed. What a minion
// returned goes in as a string, since it must come back to the byte even if it is not valid JSON.
var detailOptions = fastjson.JoinOptions(lenient,
	fastjson.WithMarshalers(fastjson.JoinMarshalers(fastjson.MarshalToFunc(finite), fastjson.MarshalToFunc(writeRaw))),
	fastjson.WithUnmarshalers(fastjson.UnmarshalFromFunc(readRaw)))

// notText holds bytes that a JSON string cannot.
type notText struct {
	Bytes []byte `json:"base64"`
}

func writeRaw(encoder *jsontext.Encoder, raw *json.RawMessage) error {
	if !utf8.Valid(*raw) {
		return fastjson.MarshalEncode(encoder, notText{*raw})
	}
	return encoder.WriteToken(jsontext.String(string(*raw)))
}

func readRaw(decoder *jsontext.Decoder, raw *json.RawMessage) error {
	if decoder.PeekKind() == '{' {
		var wrapped notText
		err := fastjson.UnmarshalDecode(decoder, &wrapped)
		*raw = wrapped.Bytes
		return err
	}
	quoted, err := decoder.ReadValue()
	if err == nil {
		*raw, err = jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	}
	return err
}

// detailBuffers saves growing a buffer for each of a large run's results.
var detailBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func encodeDetail(detail ci.Detail) ([]byte, error) {
	text := detailBuffers.Get().(*bytes.Buffer)
	defer detailBuffers.Put(text)
	text.Reset()
	if err := fastjson.MarshalWrite(text, &detail, detailOptions); err != nil {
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
		err = fastjson.Unmarshal(plain, &detail, detailOptions)
		return detail, err
	}
	return detail, fmt.Errorf("its version is %d, and this saltproof knows up to %d", version, jsonDetail)
}
