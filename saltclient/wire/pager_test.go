package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

// row is a return of about a tenth of a page, with text that looks like the structure around it.
func row(n int) (asJSON, asYAML string) {
	padding := strings.Repeat("x", pageSize/10)
	return fmt.Sprintf(`"web%d": {"return": {"Result": {"a": NaN}, "return": "}, \"NaN\\", "pad": %q}, "retcode": %d}`, n, padding, n),
		fmt.Sprintf("      web%d:\n        return:\n          Result:\n            a: NaN\n          return: '}, \"NaN\\'\n\n          pad: %s\n        retcode: %d\n", n, padding, n)
}

func listedJob(rows int) (asJSON, asYAML string) {
	var jsonRows, yamlRows []string
	for n := range rows {
		j, y := row(n)
		jsonRows, yamlRows = append(jsonRows, j), append(yamlRows, y)
	}
	return `{"return": [{"tag": "t", "data": {"fun": "runner.jobs.list_job", "jid": "8", "return": {"jid": "7", "Function": "test.echo", ` +
			`"Arguments": [{"Result": 1}], "Minions": ["web0"], "Result": {` + strings.Join(jsonRows, ", ") + `}, "Target": "web*"}}}]}`,
		"return:\n- return:\n    Arguments:\n    - Result: 1\n    Function: test.echo\n    Minions:\n    - web0\n    Result:\n" +
			strings.Join(yamlRows, "") + "    Target: web*\n    jid: '7'\n"
}

func describe(returns []Return) (all []string) {
	for _, r := range returns {
		all = append(all, fmt.Sprint(r.Minion, r.JID, r.Function, Digest(r.Args), Digest(r.Value), *r.Retcode))
	}
	return all
}

func jobIn(answer Value) Job {
	inner := answer.Get("return.0")
	if inner.Get("data").Exists() {
		inner = inner.Get("data")
	}
	job, _ := JobOf(inner.Get("return"))
	return job
}

func TestAJobInPagesIsTheWholeJob(t *testing.T) {
	for _, rows := range []int{1, 9, 10, 11, 35} {
		asJSON, asYAML := listedJob(rows)
		whole, err := Parse([]byte(asJSON))
		if err != nil {
			t.Fatal(err)
		}
		var paged []string
		pager := Pager{JID: "7", Take: func(page []Return) error {
			if len(page) > 11 {
				t.Errorf("a page holds %d returns", len(page))
			}
			paged = append(paged, describe(page)...)
			return nil
		}}
		for text, read := range map[string]func(io.Reader) (Value, error){asJSON: pager.JSON, asYAML: pager.YAML} {
			paged = nil
			answer, err := read(iotest.HalfReader(strings.NewReader(text)))
			job := jobIn(answer)
			if err != nil || job.Target != "web*" || len(job.Minions) != 1 || len(job.Returns) == 0 || len(job.Returns) > 11 {
				t.Fatalf("%d rows of %.10q: %v, with target %q and %d returns left", rows, text, err, job.Target, len(job.Returns))
			}
			if diff := cmp.Diff(describe(jobIn(whole).Returns), append(paged, describe(job.Returns)...)); diff != "" {
				t.Errorf("%d rows of %.10q: %s", rows, text, diff)
			}
		}
	}
}

func TestReturnsAreHeldUntilTheirFunctionIsKnown(t *testing.T) {
	asJSON, _ := listedJob(25)
	asJSON = strings.NewReplacer(`"Function": "test.echo", `, "", `"Target"`, `"Function": "test.echo", "Target"`).Replace(asJSON)
	answer, err := Pager{JID: "7", Take: func([]Return) error { return errors.New("a page came") }}.JSON(strings.NewReader(asJSON))
	if returns := jobIn(answer).Returns; err != nil || len(returns) != 25 || returns[0].Function != "test.echo" {
		t.Errorf("got %d returns, %v", len(returns), err)
	}
}

func TestAJobThatIsNotReadToItsEndIsAnError(t *testing.T) {
	asJSON, asYAML := listedJob(25)
	taking, refusing := Pager{JID: "7", Take: func([]Return) error { return nil }}, Pager{JID: "7", Take: func([]Return) error { return io.ErrClosedPipe }}
	for _, cut := range []int{0, 40, len(asJSON) / 2, len(asJSON) - 20, len(asJSON) - 1} {
		if _, err := taking.JSON(strings.NewReader(asJSON[:cut])); err == nil {
			t.Errorf("JSON that is cut at byte %d is read", cut)
		}
	}
	broken := io.MultiReader(strings.NewReader(asYAML[:len(asYAML)/2]), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := taking.YAML(broken); err == nil {
		t.Error("YAML that breaks off is read")
	}
	_, jsonErr := refusing.JSON(strings.NewReader(asJSON))
	_, yamlErr := refusing.YAML(strings.NewReader(asYAML))
	if !errors.Is(jsonErr, io.ErrClosedPipe) || !errors.Is(yamlErr, io.ErrClosedPipe) {
		t.Errorf("after a page was refused: %v, %v", jsonErr, yamlErr)
	}
}

func FuzzAPagerReadsWhatParseReads(f *testing.F) {
	f.Add(`{"return": [{"data": {"return": {"Function": 1, "Result": {"a": {"return": [-Infinity, "\\", -1]}, "b": 2}}}}, [[], {}]]}`)
	f.Add(`{"Result": {"m": {"return": {"fun": "runner.x", "jid": "7", "return": {"data": {"m": {"salt_|-": {"changes": {"ret": {"a": NaN}}}}}}}}}} 1`)
	f.Fuzz(func(t *testing.T, text string) {
		whole, wholeErr := Parse([]byte(text))
		copied, err := Pager{JID: "7"}.JSON(iotest.OneByteReader(strings.NewReader(text)))
		if (err == nil) != (wholeErr == nil) || err == nil && (Digest(copied) != Digest(whole) || !valid([]byte(copied.Raw))) {
			t.Errorf("got %s, %v; want %s, %v", copied.Raw, err, whole.Raw, wholeErr)
		}
	})
}

func TestNotReturned(t *testing.T) {
	for answer, want := range map[string][]string{
		`{"b": "Minion did not return", "a": "Minion did not return", "c": true}`: {"a", "b"},
		`{"outputter": "highstate", "data": {"a": "Minion did not return"}}`:      {"a"},
		`{"outputter": "Minion did not return", "data": "Minion did not return"}`: {"data", "outputter"},
		`"Minion did not return"`:   nil,
		`["Minion did not return"]`: nil,
	} {
		value, _ := Parse([]byte(answer))
		if diff := cmp.Diff(want, NotReturned(value)); diff != "" {
			t.Errorf("%s: %s", answer, diff)
		}
	}
}

func TestALongRunnerReturnIsAbridgedOrLeftOut(t *testing.T) {
	shown := map[string]any{}
	for n := range 100 {
		shown[fmt.Sprint("web", n)] = map[string]any{"a_|-a_|-a_|-a": map[string]any{"result": n != 99, "comment": strings.Repeat("x", 100<<10)}}
	}
	step := func(changes any) any {
		return map[string]any{"data": map[string]any{"m": map[string]any{"salt_|-s_|-s_|-x": map[string]any{"changes": changes}}}}
	}
	nested, _ := json.Marshal(step(map[string]any{"return": step(map[string]any{"ret": shown})}))
	event := func(function, jid string) string {
		return fmt.Sprintf("tag: salt/run/7/ret\ndata: {\"data\": {\"fun\": %q, \"jid\": %q, \"return\": %s}}\n\n", function, jid, nested)
	}
	reader := NewReader(strings.NewReader(event("runner.state.orchestrate", "7") + event("runner.jobs.list_job", "8") + frame("salt/job/1/ret/next", "a")))
	next := func() Event {
		e, err := reader.Next(func(Event) bool { return true })
		if err != nil {
			t.Fatal(err)
		}
		return e
	}
	ret, _ := next().Return()
	got, want := ret.Value.Get("data.m.*.changes.return.data.m.*.changes.ret").Map(), jsonValue(t, shown).Map()
	if len(ret.Value.Raw) > wholeLimit+200<<10 || len(got) != 100 || got["web0"].Raw != want["web0"].Raw || IsTrimmed(ret.Value) {
		t.Errorf("%d bytes are kept, of %d minions", len(ret.Value.Raw), len(got))
	}
	for id, failed := range map[string]bool{"web98": false, "web99": true} {
		if abridged, _ := AbridgedOf(got[id]); abridged != (Abridged{Digest: Digest(want[id]), Failed: failed}) {
			t.Errorf("%s is shown as %.100s", id, got[id].Raw)
		}
	}
	if lookedUp, after := next(), next(); !lookedUp.TooBig || after.Minion != "next" {
		t.Errorf("then came %+v and %+v", lookedUp, after)
	}
}

func jsonValue(t *testing.T, v any) Value {
	text, _ := json.Marshal(v)
	value, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return value
}
