package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/saltproof/saltproof/ci"
)

// The values of the column detail_version.
const (
	gobDetail      = 1
	protobufDetail = 2
)

// Version 2 of a detail is a protobuf message with these fields, compressed with S2, and then the CRC-32
// of that. A large run has millions of states, and JSON in zstd takes four times as long to write.
// Every text is bytes, since what a minion returned must come back to the byte. A number must never
// change, nor be used again.
const (
	detailState  = 1 // repeated message
	detailReturn = 2

	stateID       = 1
	stateName     = 2
	stateFunction = 3
	stateSLS      = 4
	stateStatus   = 5
	stateChanged  = 6 // varint
	stateComment  = 7
	stateChanges  = 8
	stateDuration = 9 // double, in milliseconds

	stateFingerprint = 10
)

type detailBuffer struct{ state, message, packed []byte }

// detailBuffers saves growing buffers for each of a large run's results.
var detailBuffers = sync.Pool{New: func() any { return new(detailBuffer) }}

func encodeDetail(detail ci.Detail) []byte {
	b := detailBuffers.Get().(*detailBuffer)
	defer detailBuffers.Put(b)
	b.message = appendText(b.message[:0], detailReturn, []byte(detail.Return))
	for i := range detail.States {
		b.state = appendState(b.state[:0], &detail.States[i])
		b.message = appendText(b.message, detailState, b.state)
	}
	b.packed = s2.Encode(b.packed[:cap(b.packed)], b.message)
	return withChecksum(b.packed)
}

func withChecksum(packed []byte) []byte {
	return slices.Concat(packed, binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(packed)))
}

func appendState(b []byte, s *ci.State) []byte {
	b = appendText(b, stateID, s.ID)
	b = appendText(b, stateName, s.Name)
	b = appendText(b, stateFunction, s.Function)
	b = appendText(b, stateSLS, s.SLS)
	b = appendText(b, stateStatus, string(s.Status))
	b = protowire.AppendVarint(protowire.AppendTag(b, stateChanged, protowire.VarintType), protowire.EncodeBool(s.Changed))
	b = appendText(b, stateComment, s.Comment)
	b = appendText(b, stateChanges, []byte(s.Changes))
	b = appendText(b, stateFingerprint, s.Fingerprint)
	return protowire.AppendFixed64(protowire.AppendTag(b, stateDuration, protowire.Fixed64Type), math.Float64bits(finite(s.DurationMS)))
}

func appendText[T string | []byte](b []byte, number protowire.Number, text T) []byte {
	if len(text) == 0 {
		return b
	}
	return append(protowire.AppendVarint(protowire.AppendTag(b, number, protowire.BytesType), uint64(len(text))), text...)
}

func decodeDetail(version int, stored []byte) (ci.Detail, error) {
	switch version {
	case gobDetail:
		return decodeGobDetail(stored)
	case protobufDetail:
		return decodeProtobufDetail(stored)
	}
	return ci.Detail{}, fmt.Errorf("its version is %d, and this saltproof knows up to %d", version, protobufDetail)
}

func decodeProtobufDetail(stored []byte) (detail ci.Detail, err error) {
	end := len(stored) - crc32.Size
	if end <= 0 || crc32.ChecksumIEEE(stored[:end]) != binary.BigEndian.Uint32(stored[end:]) {
		return detail, errors.New("its checksum is wrong")
	}
	message, err := s2.Decode(nil, stored[:end])
	if err != nil {
		return detail, err
	}
	err = eachField(message, func(number protowire.Number, text []byte, _ uint64) (err error) {
		switch number {
		case detailState:
			var state ci.State
			state, err = decodeState(text)
			detail.States = append(detail.States, state)
		case detailReturn:
			detail.Return = bytes.Clone(text)
		}
		return err
	})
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
		case stateFingerprint:
			s.Fingerprint = string(text)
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
		message = message[n:]
		switch kind {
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
