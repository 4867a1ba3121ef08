package store

import (
	"bytes"
	"encoding/gob"
	"errors"

	"github.com/saltproof/saltproof/ci"
)

// Format 1 kept a detail as gob, which goes by the Go names of fields. These are the types as it
// had them. They must never change.
type (
	format1Detail struct {
		States []format1State
		Return []byte
	}
	format1State struct {
		ID, Name, Function, SLS, Status string
		Changed                         bool
		Comment                         string
		Changes                         []byte
		DurationMS                      float64
	}
)

// decodeGobDetail reads two values: format 1 wrote an empty detail before each real one.
func decodeGobDetail(stored []byte) (ci.Detail, error) {
	plain, err := decompressor.DecodeAll(stored, nil)
	if err != nil {
		return ci.Detail{}, err
	}
	var old format1Detail
	decoder := gob.NewDecoder(bytes.NewReader(plain))
	if err := errors.Join(decoder.Decode(&format1Detail{}), decoder.Decode(&old)); err != nil {
		return ci.Detail{}, err
	}
	detail := ci.Detail{Return: old.Return}
	for _, s := range old.States {
		detail.States = append(detail.States, ci.State{
			ID: s.ID, Name: s.Name, Function: s.Function, SLS: s.SLS, Status: ci.Status(s.Status),
			Changed: s.Changed, Comment: s.Comment, Changes: s.Changes, DurationMS: s.DurationMS,
		})
	}
	return detail, nil
}
