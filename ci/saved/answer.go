package saved

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Neither can fail with these options.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
)

// answer is a minion's return, kept compressed. It cannot be judged as it is read: a later document
// may name its function, show that the job was a state run, or hold a secret to mask in it.
type answer struct {
	wire.Return // without its Value
	packed      []byte
	isStates    bool
	cutIfYAML   bool // see endsInAState
}

// answerOf shares no memory with the return's document.
func answerOf(ret wire.Return) answer {
	a := answer{Return: ret, isStates: verdict.IsStates(ret.Value), cutIfYAML: endsInAState(ret.Value)}
	a.packed = bytes.Clone(compressor.EncodeAll([]byte(ret.Value.Raw), nil))
	a.Minion, a.JID, a.Function = strings.Clone(ret.Minion), strings.Clone(ret.JID), strings.Clone(ret.Function)
	a.Args, a.Value = copyOf(ret.Args), wire.Value{}
	return a
}

func (a answer) unpack() wire.Return {
	raw, err := decompressor.DecodeAll(a.packed, nil)
	if err != nil {
		panic(fmt.Sprint("what this process compressed is damaged: ", err))
	}
	a.Value = gjson.Parse(string(raw))
	return a.Return
}

func copyOf(v wire.Value) wire.Value { return gjson.Parse(strings.Clone(v.Raw)) }
