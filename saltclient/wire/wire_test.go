package wire

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

func mustParse(t *testing.T, text string) Value {
	t.Helper()
	v, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestParseReadsPythonsJSON(t *testing.T) {
	got := mustParse(t, ` {"a": [NaN, Infinity, -Infinity, 9223372036854775808], "NaN \" NaN\\": NaN} `).Raw
	want := `{"a": ["NaN", "Infinity", "-Infinity", 9223372036854775808], "NaN \" NaN\\": "NaN"}`
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestParseRefusesTheRestWithoutQuotingIt(t *testing.T) {
	for _, text := range []string{``, `{"hunter2": `, `<html>hunter2`, `{} hunter2`, `[NaNa]`, strings.Repeat("[", 1<<20)} {
		if _, err := Parse([]byte(text)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func TestFromYAML(t *testing.T) {
	v, err := FromYAML([]byte("return:\n- out: !!binary |\n    Y2Fm6Q==\n  n: 1.10\n  s: '1.10'\n  ok: true\n  none: null\n  nan: .nan\n  7: []\n"))
	want := `{"return":[{"out":"caf\ufffd","n":1.10,"s":"1.10","ok":true,"none":null,"nan":".nan","7":[]}]}`
	if err != nil || v.Raw != want {
		t.Errorf("got %s, %v; want %s", v.Raw, err, want)
	}
	if _, err := FromYAML([]byte("a: &a [*a]")); err == nil {
		t.Error("an endless alias was accepted")
	}
}

func TestStrangeFlagsAreObjections(t *testing.T) {
	for _, row := range []string{`{"retcode": "0"}`, `{"retcode": {}}`, `{"retcode": 0.5}`, `{"retcode": 4294967296}`, `{"retcode": false}`} {
		if got := ReturnOf(mustParse(t, row)).Retcode; got == nil || *got == 0 {
			t.Errorf("%s gave retcode %v", row, got)
		}
	}
	if got := ReturnOf(mustParse(t, `{"success": "true"}`)).Success; got == nil || *got {
		t.Errorf("a string gave success %v", got)
	}
}

func TestJobOf(t *testing.T) {
	if _, found := JobOf(mustParse(t, `{"jid": "1", "Error": "Cannot contact returner or no job with this jid", "Result": {}}`)); found {
		t.Error("an unknown job was found")
	}
	job, _ := JobOf(mustParse(t, `{"jid": "1", "Function": "test.ping", "Target": "a.b,typo", "Target-type": "list",
		"Minions": ["a.b"], "Result": {"a.b": {"return": true, "retcode": 0}}}`))
	if !cmp.Equal(job.Missing, []string{"typo"}) || len(job.Returns) != 1 || job.Returns[0].Minion != "a.b" {
		t.Errorf("got %+v", job)
	}
	job, found := JobOf(mustParse(t, `{"jid": "2", "Error": "Cannot contact returner", "Result": {"master": {"return":
		{"fun": "runner.test.arg", "jid": "2", "return": 5, "success": false}}}}`))
	if !found || !job.IsRunner() || job.Returns[0].Value.Raw != "5" || *job.Returns[0].Success {
		t.Errorf("a runner's return was not unwrapped: %+v", job)
	}
}

func TestEventOf(t *testing.T) {
	for tag, want := range map[string]Kind{
		"salt/job/1/new": JobNew, "salt/job/1/ret/web1": JobReturn, "salt/run/1/new": RunNew, "salt/run/1/ret": RunReturn,
		"salt/run/1/args": StepStart, "salt/job/1/sub/web1/error/state.sls": Other, "salt/job/1/prog/web1/0": JobProgress,
		"salt/job/1/ret": Other, "salt/job/1/new/x": Other, "salt/batch/1/new": Other, "1": Other, "my/job/1/ret/web1": Other,
	} {
		if got := EventOf(tag).Kind; got != want {
			t.Errorf("%s is %d, want %d", tag, got, want)
		}
	}
}

func TestEventsFromSyndics(t *testing.T) {
	for tag, syndic := range map[string]string{"syndic/east/salt/job/7/new": "east", "syndic/east/syndic/rack/salt/job/7/new": "rack"} {
		if e := EventOf(tag); e.Kind != SyndicJobNew || e.JID != "7" || e.Syndic() != syndic {
			t.Errorf("%s: got %+v from %q", tag, e, e.Syndic())
		}
	}
	if e := EventOf("syndic/east/salt/job/7/ret/web1"); e.Kind != Other {
		t.Errorf("only the master's own event is a return: %+v", e)
	}
	if e := EventOf("salt/job/7/start/web1"); e.Kind != JobStart || e.Minion != "web1" || e.Syndic() != "" {
		t.Errorf("got %+v", e)
	}
}

func TestAReturnMustAgreeWithItsTag(t *testing.T) {
	for data, want := range map[string]bool{
		`{"id": "web1", "jid": "1", "return": true}`: true,
		`{"id": "web2", "jid": "1", "return": true}`: false,
		`{"id": "web1", "jid": "2", "return": true}`: false,
		`{"id": "web1", "jid": "1"}`:                 false,
		`{"id": "web1", "jid": "1", "return": tr`:    false,
	} {
		if _, ok := NewEvent("salt/job/1/ret/web1", []byte(`{"data": `+data+`}`)).Return(); ok != want {
			t.Errorf("%s: readable is %t", data, ok)
		}
	}
}

func TestLooksLikeKeyword(t *testing.T) {
	for arg, want := range map[string]bool{
		"A=b cmd": true, "a.b-c=": true, "é=1": true, "a=b\n": true,
		"a==b": false, "1a=b": false, "echo a=b": false, "a=b\nc": false, "=b": false,
	} {
		if LooksLikeKeyword(arg) != want {
			t.Errorf("%q: want %t", arg, want)
		}
	}
}

func frame(tag, value string) string {
	return "tag: " + tag + "\ndata: {\"data\": {\"return\": \"" + value + "\"}, \"tag\": \"" + tag + "\"}\n\n"
}

func TestReader(t *testing.T) {
	big := strings.Repeat("x", 3<<20)
	stream := "retry: 400\n" + frame("salt/job/1/ret/small", "a") + frame("salt/job/other/ret/a", big+big) +
		frame("salt/job/1/ret/big", big) + frame("salt/job/1/ret/huge", big+big) +
		strings.ReplaceAll(frame("salt/job/1/ret/crlf", "b"), "\n", "\r\n") +
		strings.SplitN(frame("salt/job/1/ret/untagged", "c"), "\n", 2)[1] + strings.TrimRight(frame("salt/job/1/ret/cut", "d"), "\n")
	reader := NewReader(iotest.HalfReader(strings.NewReader(stream)))
	reader.limit = 4 << 20
	got := map[string]int{}
	for {
		event, err := reader.Next(func(e Event) bool { return e.JID == "1" })
		if errors.Is(err, io.EOF) {
			break
		}
		ret, _ := event.Return()
		if got[event.Minion] = len(ret.Value.Str); event.TooBig {
			got[event.Minion] = -1
		}
	}
	if diff := cmp.Diff(map[string]int{"small": 1, "big": len(big), "huge": -1, "crlf": 1, "untagged": 1}, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzAnEventReadsAsParseReadsIt(f *testing.F) {
	f.Add(` {"tag": "t", "d\u0061ta" : { "id": "a\"", "ret": 1, "return" : {"data": [1]} , "retcode": 2 } , "data": 1} `)
	f.Add(`{"data": {"return": NaN}}`)
	f.Add(`{"data": [{"return": 1}]}`)
	f.Add(`{"data": {"return": 1}} {`)
	f.Add(`{"data": {"return": 1, "x"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := NewEvent("t", []byte(text)).decoded()
		whole, wantErr := Parse([]byte(text))
		data := whole.Get("data")
		sameJSON := cmp.Comparer(func(a, b Value) bool { return strings.TrimSpace(a.Raw) == strings.TrimSpace(b.Raw) })
		if diff := cmp.Diff([]any{wantErr == nil, data, ReturnOf(data)}, []any{err == nil, got.data, got.ret}, sameJSON); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzReader(f *testing.F) {
	f.Add(frame("salt/job/1/ret/web1", "a") + frame("salt/run/1/args", ""))
	f.Add("data: {\"tag\": \"salt/job/1/new\", \"data\": {\"minions\": [NaN]}}\r\n\r\n")
	f.Add("tag: salt/job/1/ret/web1\ndata: {\"data\": {\"return\": \"\xff\n\ndata:\n")
	f.Fuzz(func(t *testing.T, stream string) {
		reader := NewReader(strings.NewReader(stream))
		reader.limit = 200
		for n := 0; ; n++ {
			event, err := reader.Next(func(e Event) bool { return e.Kind != Other })
			if err != nil {
				return
			}
			if n >= strings.Count(stream, "data:") || event.Kind == Other || event.Size > reader.limit {
				t.Fatalf("event %d should not be: %+v", n, event)
			}
			if ret, ok := event.Return(); ok && !json.Valid([]byte(ret.Value.Raw)) {
				t.Fatalf("the return %q is not JSON", ret.Value.Raw)
			}
		}
	})
}
