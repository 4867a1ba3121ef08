package document

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type decodeTarget struct {
	Items []struct {
		Count int    `json:"count"`
		Name  string `json:"name,omitempty"`
	} `json:"items"`
	Free map[string]any `json:"free"`
}

func TestDecodeSaysWhereTheJSONDoesNotFit(t *testing.T) {
	for text, want := range map[string]Mismatch{
		`{"Items": []}`:                    {Key: "Items", Known: []string{"free", "items"}, Want: reflect.Struct, Got: '"'},
		`{"items": [{}, {"7": 1}]}`:        {Path: "items[1]", Key: "7", Known: []string{"count", "name"}, Want: reflect.Struct, Got: '"'},
		`{"items": [{"name": true}]}`:      {Path: "items[0].name", Want: reflect.String, Got: 't'},
		`{"items": [{"count": -1}]}`:       {Path: "items[0].count", Want: reflect.Int},
		`{"items": [{"name": "a"}, null]}`: {Path: "items[1]", Got: 'n'},
	} {
		if diff := cmp.Diff(&want, Decode([]byte(text), new(decodeTarget))); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestDecodeKeepsUntypedValuesAsWritten(t *testing.T) {
	var got decodeTarget
	mismatch := Decode([]byte(`{"free": {"a": [1.10, null, {}]}}`), &got)
	if diff := cmp.Diff(map[string]any{"a": []any{json.Number("1.10"), nil, map[string]any{}}}, got.Free); mismatch != nil || diff != "" {
		t.Error(mismatch, diff)
	}
}
