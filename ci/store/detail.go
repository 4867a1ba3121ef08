package store

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/saltproof/saltproof/ci"
)

// The values of the column detail_version.
const (
	gobDetail      = 1
	protobufDetail = 2
)

// Version 2 of a detail is a protobuf message with these fields. A large run has millions of states,
// and JSON takes ten times as long to write. Every text is bytes, since what a minion returned must come
// back to the byte. A number must never change, nor be used again.
const (
	detailCount  = 1 // varint: how many states follow, so that a detail that was cut short is noticed
	detailState  = 2 // repeated message
	detailReturn = 3

	stateID       = 1
	stateName     = 2
	stateFunction = 3
	stateSLS      = 4
	stateStatus   = 5
	stateChanged  = 6 // varint
	stateComment  = 7
	stateChanges  = 8
	stateDuration = 9 // double, in milliseconds
)

// detailBuffers saves growing a buffer for each of a large run's results.
var detailBuffers = sync.Pool{New: func() any { return new([]byte) }}

func encodeDetail(detail ci.Detail) []byte {
	buffer := detailBuffers.Get().(*[]byte)
	defer detailBuffers.Put(buffer)
	b := appendVarint((*buffer)[:0], detailCount, uint64(len(detail.States)))
	var state []byte
	for i := range detail.States {
		state = appendState(state[:0], &detail.States[i])
		b = protowire.AppendBytes(protowire.AppendTag(b, detailState, protowire.BytesType), state)
	}
	*buffer = appendText(b, detailReturn, []byte(detail.Return))
	return compressor.EncodeAll(*buffer, make([]byte, 0, len(*buffer)/8))
}

func appendState(b []byte, s *ci.State) []byte {
	b = appendText(b, stateID, s.ID)
	b = appendText(b, stateName, s.Name)
	b = appendText(b, stateFunction, s.Function)
	b = appendText(b, stateSLS, s.SLS)
	b = appendText(b, stateStatus, string(s.Status))
	b = appendVarint(b, stateChanged, protowire.EncodeBool(s.Changed))
	b = appendText(b, stateComment, s.Comment)
	b = appendText(b, stateChanges, []byte(s.Changes))
	return protowire.AppendFixed64(protowire.AppendTag(b, stateDuration, protowire.Fixed64Type), math.Float64bits(finite(s.DurationMS)))
}

func appendVarint(b []byte, number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), value)
}

func appendText[T string | []byte](b []byte, number protowire.Number, text T) []byte {
	if len(text) == 0 {
		return b
	}
	return append(protowire.AppendVarint(protowire.AppendTag(b, number, protowire.BytesType), uint64(len(text))), text...)
}

func decodeDetail(version int, stored []byte) (ci.Detail, error) {
	plain, err := decompressor.DecodeAll(stored, nil)
	switch {
	case err != nil:
		return ci.Detail{}, err
	case version == gobDetail:
		return decodeGobDetail(plain)
	case version == protobufDetail:
		return decodeProtobufDetail(plain)
	}
	return ci.Detail{}, fmt.Errorf("its version is %d, and this saltproof knows up to %d", version, protobufDetail)
}

func decodeProtobufDetail(message []byte) (detail ci.Detail, err error) {
	count := uint64(math.MaxUint64)
	err = eachField(message, func(number protowire.Number, text []byte, value uint64) (err error) {
		switch number {
		case detailCount:
			count = value
		case detailState:
			var state ci.State
			state, err = decodeState(text)
			detail.States = append(detail.States, state)
		case detailReturn:
			detail.Return = bytes.Clone(text)
		}
		return err
	})
	if err == nil && count != uint64(len(detail.States)) {
		err = errors.New("the count of its states is missing or wrong")
	}
	return detail, err
}

func decodeState(message []byte) (s ci.State, err error) {
	err = eachField(message, func(number protowire.Number, text []byte, value uint64) error {
		switch number {
		case stateID:
			s.ID = string(text)
		case stateName:
			s.Name = string(text)
		case stateFunction:
			s.Function = string(text)
		case stateSLS:
			s.SLS = string(text)
		case stateStatus:
			s.Status = ci.Status(text)
		case stateChanged:
			s.Changed = protowire.DecodeBool(value)
		case stateComment:
			s.Comment = string(text)
		case stateChanges:
			s.Changes = bytes.Clone(text)
		case stateDuration:
			s.DurationMS = math.Float64frombits(value)
		}
		return nil
	})
	return s, err
}

// eachField gives each field of a message as text or as a value, by its type.
func eachField(message []byte, take func(number protowire.Number, text []byte, value uint64) error) error {
	for len(message) > 0 {
		number, kind, n := protowire.ConsumeTag(message)
		if n < 0 {
			return protowire.ParseError(n)
		}
		var text []byte
		var value uint64
		switch message = message[n:]; kind {
		case protowire.BytesType:
			text, n = protowire.ConsumeBytes(message)
		case protowire.VarintType:
			value, n = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			value, n = protowire.ConsumeFixed64(message)
		default:
			return fmt.Errorf("field %d has an unknown type, %d", number, kind)
		}
		if n < 0 {
			return protowire.ParseError(n)
		}
		if err := take(number, text, value); err != nil {
			return err
		}
		message = message[n:]
	}
	return nil
}
