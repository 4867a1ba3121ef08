package verdict

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// unexpectedReturn applies expect.returns, if there is one. The message quotes maps whole, since
// masking knows a secret by its key.
func unexpectedReturn(name string, expected json.RawMessage, got wire.Value) *ci.Reason {
	want := gjson.ParseBytes(expected)
	if expected == nil || contains(got, want) {
		return nil
	}
	if got.Type != gjson.JSON {
		return ci.CodeUnexpectedReturn.Because("%s returned %s, and expect.returns asks for %s", name, got.Raw, want.Raw)
	}
	return ci.CodeUnexpectedReturn.Because("%s returned something else%s: expect.returns asks for %s", name, whereDifferent(got, want), want.Raw)
}

// contains lets a map have more keys than were asked for. An empty map asks for an empty one,
// since it would otherwise check nothing.
func contains(got, want wire.Value) bool {
	if !got.IsObject() || !want.IsObject() || isEmpty(want) {
		return equal(got, want)
	}
	entries := got.Map()
	for key, value := range want.ForEach {
		if !contains(entries[key.Str], value) {
			return false
		}
	}
	return true
}

func equal(a, b wire.Value) bool {
	switch {
	case !a.Exists() || a.Type != b.Type || a.IsArray() != b.IsArray():
		return false
	case a.IsArray():
		return slices.EqualFunc(a.Array(), b.Array(), equal)
	case a.IsObject():
		return maps.EqualFunc(a.Map(), b.Map(), equal)
	case a.Type == gjson.Number && a.Raw != b.Raw && a.Num == b.Num:
		// 1.0 is 1, but two integers above 2^53 may share a float.
		x, okX := new(big.Rat).SetString(a.Raw)
		y, okY := new(big.Rat).SetString(b.Raw)
		return okX && okY && x.Cmp(y) == 0
	}
	return a.Str == b.Str && a.Num == b.Num
}

// whereDifferent gives " at a.b" for the first key that is missing or differs, or "".
func whereDifferent(got, want wire.Value) string {
	path, separator := "", " at "
	for got.IsObject() && want.IsObject() && !isEmpty(want) {
		entries := got.Map()
		for key, value := range want.ForEach {
			if got, want = entries[key.Str], value; !contains(got, want) {
				path, separator = path+separator+key.Str, "."
				break
			}
		}
	}
	return path
}
