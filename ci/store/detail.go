package store

import (
	"bytes"
	"encoding/gob"
	"errors"
	"sync"

	"github.com/saltproof/saltproof/ci"
)

// A result's detail is kept as gob, since a large run has millions of states and JSON takes twice
// as long. gob goes by the Go names of fields: adding one is safe, renaming one changes the format.
//
// A new encoder spends most of its time growing buffers, but a used one no longer describes its
// types. So each stored detail starts with the encoder's first output, that for an empty detail.
type detailEncoder struct {
	gob      *gob.Encoder
	output   bytes.Buffer
	preamble int
}

var detailEncoders sync.Pool

func encodeDetail(detail ci.Detail) ([]byte, error) {
	e, used := detailEncoders.Get().(*detailEncoder)
	if !used {
		e = &detailEncoder{}
		e.gob = gob.NewEncoder(&e.output)
		if err := e.gob.Encode(&ci.Detail{}); err != nil {
			return nil, err
		}
		e.preamble = e.output.Len()
	}
	e.output.Truncate(e.preamble)
	if err := e.gob.Encode(&detail); err != nil {
		return nil, err
	}
	defer detailEncoders.Put(e)
	return compressor.EncodeAll(e.output.Bytes(), make([]byte, 0, e.output.Len()/8)), nil
}

func decodeDetail(stored []byte, into *ci.Detail) error {
	plain, err := decompressor.DecodeAll(stored, nil)
	if err != nil {
		return err
	}
	decoder := gob.NewDecoder(bytes.NewReader(plain))
	return errors.Join(decoder.Decode(&ci.Detail{}), decoder.Decode(into))
}
