package mask

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/saltproof/saltproof/ci"
)

func knowing(secrets ...string) *Masker { return New(nil, ci.Request{Secrets: secrets}) }

func TestWhichKeysAreSecret(t *testing.T) {
	const secret = "password db_password DB-PASSWORD2 dbPassword PGPASSWORD pass db_pass token githubToken authtoken api_key apiKey " +
		"ssh_keys secret_key_base secrets credentials secret_id Authorization slack_webhook_url private_key bindpw"
	const open = "passed bypass compass author key keyboard token_ttl password_file secret_name min_password_length public_key " +
		"access_key_id proxy_pass tokenizer version auth_method /etc/secret file_|-secret_|-secret_|-managed"
	for keys, want := range map[string]bool{secret: true, open: false} {
		for key := range strings.FieldsSeq(keys) {
			if isSecretKey(key) != want {
				t.Errorf("isSecretKey(%q) = %v", key, !want)
			}
		}
	}
}

func TestEverySpellingIsMasked(t *testing.T) {
	m := knowing(`p"a's\ wö/rd+😀`)
	// As Python's json.dumps, repr, urllib.parse, shlex.quote and base64 write it.
	for _, form := range []string{
		`p"a's\ wö/rd+😀`, `p\"a's\\ w\u00f6/rd+\ud83d\ude00`, `p\"a's\\ wö/rd+😀`,
		`p"a\'s\\ wö/rd+😀`, `p"a\'s\\ w\xc3\xb6/rd+\xf0\x9f\x98\x80`,
		`p%22a%27s%5C%20w%C3%B6/rd%2B%F0%9F%98%80`, `p%22a%27s%5C+w%C3%B6%2Frd%2B%F0%9F%98%80`,
		`p"a'"'"'s\ wö/rd+😀`, `cCJhJ3NcIHfDti9yZCvwn5iA`,
	} {
		if got := m.Text("<" + form + ">"); got != "<[masked]>" {
			t.Errorf("%s became %s", form, got)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		header := base64.StdEncoding.EncodeToString([]byte(user + "hunter2-x9Q"))
		if got := knowing("hunter2-x9Q").Text(header); len(got) > len("YWJjOm[masked]E=") || !strings.Contains(got, Masked) {
			t.Errorf("%s became %s", header, got)
		}
	}
}

func TestText(t *testing.T) {
	m := New([]*regexp.Regexp{regexp.MustCompile(`glpat-\w+`), regexp.MustCompile(`q*`)},
		ci.Request{Secrets: []string{"abcdef", "defghi", "first line\r\n  second line\n}\n", "xy", "mask", "", " "}})
	for text, want := range map[string]string{
		"1abcdefghi2":                       "1[masked]2",
		"+first line\n+  second line\n+}":   "+[masked]\n+  [masked]\n+}",
		`'first line\r\n  second line\n}'`:  "'[masked]'",
		"xy, proxy, xylem, -p xy":           "[masked], proxy, xylem, -p [masked]",
		"a mask":                            "a [masked]",
		"use glpat-a1B2.":                   "use [masked].",
		"ab\x1b[31mcd\x1b[0mef":             "[masked]",
		"\x1b[31mabcdef\x1b[0m":             "\x1b[31m[masked]\x1b[0m",
		"postgres://app:p@ss@db/x":          "postgres://[masked]@db/x",
		"s3://id:a/b+c@bucket redis://:p@r": "s3://[masked]@bucket redis://[masked]@r",
		"https://0123456789ABCDEF0@git/x":   "https://[masked]@git/x",
		"ssh://git@host http://h:80/a@b":    "ssh://git@host http://h:80/a@b",
		"a -----BEGIN RSA PRIVATE KEY-----\nMII\n-----END RSA PRIVATE KEY----- b": "a [masked] b",
		`a -----BEGIN PRIVATE KEY-----\nMII`:                                      "a [masked]",
	} {
		if got := m.Text(text); got != want || m.Text(got) != got {
			t.Errorf("%q became %q, then %q; want %q", text, got, m.Text(got), want)
		}
	}
}

func TestRequest(t *testing.T) {
	req, err := ci.ParseRequest([]byte(`{"target": "I@pw:hunter2", "target_type": "compound", "sls": "app", "lock": "hunter2",
		"secrets": ["listed"], "source": {"url": "https://ci:tok3n@git/x"},
		"pillar": {"v": 1.10, "token_ttl": 3600, "db": [{"pin": 48151, "password": "hunter2", "note": "is hunter2"}],
			"secrets": {"on": true, "deep": ["nested-one"], "flag": "true"}, "dsn": "mysql://u:url%21pw@db"},
		"finally": {"kind": "function", "target": "a", "function": "a.b", "kwargs": {"token": "late-one"},
			"args": ["DB_PASSWORD='env one' run --token flag-one --port 80 --pass $FROM_ENV", "pillar={\"api_key\":\"inline-one\"}"]}}`))
	if err != nil {
		t.Fatal(err)
	}
	before, _ := json.Marshal(req)
	m := New(nil, req, []any{map[string]any{"password": "foreign-one"}})
	m.Learn(map[string]any{"token": 123456789.0})
	got, _ := json.Marshal(m.Request(m.Request(req)))
	want := `{"kind":"state","target":"I@pw:[masked]","target_type":"compound","sls":["app"],` +
		`"pillar":{"db":[{"note":"is [masked]","password":"[masked]","pin":"[masked]"}],"dsn":"mysql://[masked]@db",` +
		`"secrets":{"deep":["[masked]"],"flag":"[masked]","on":true},"token_ttl":3600,"v":1.10},` +
		`"secrets":["[masked]"],"source":{"url":"https://[masked]@git/x"},"lock":"hunter2","finally":{"kind":"function","target":"a","target_type":"glob","function":"a.b",` +
		`"args":["DB_PASSWORD='[masked]' run --token [masked] --port 80 --pass $FROM_ENV","pillar={\"api_key\":\"[masked]\"}"],"kwargs":{"token":"[masked]"}}}`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
	if after, _ := json.Marshal(req); string(after) != string(before) {
		t.Errorf("the request that Salt is to get became %s", after)
	}
	for _, secret := range []string{"listed", "48151", "nested-one", "late-one", "env one", "url!pw", "foreign-one", "123456789"} {
		if m.Text(secret) != Masked {
			t.Errorf("%s was not learned", secret)
		}
	}
	if text := "true 3600"; m.Text(text) != text {
		t.Errorf("settings were taken for secrets: %s", m.Text(text))
	}
}

func TestChanges(t *testing.T) {
	m := knowing("hünter2", "4815", "2")
	for raw, want := range map[string]string{
		`{"h\u00fcnter2": ["a\nh\u00fcnter2", 4815, 48150], "retcode": 2}`:                                `{"[masked]": ["a\n[masked]", "[masked]", 48150], "retcode": 2}`,
		`{"db": {"password" : "x", "port": 5}, "secrets": {"a": [-1.5, {"b": "c"}, true, ""]}, "z": "y"}`: `{"db": {"password" : "[masked]", "port": 5}, "secrets": {"a": ["[masked]", {"b": "[masked]"}, true, ""]}, "z": "y"}`,
		`[{"token": "x"}, "open", {"passed": "yes \"token\": x"}]`:                                        `[{"token": "[masked]"}, "open", {"passed": "yes \"token\": x"}]`,
		`{"/a": {"diff": "- k=v\n+ k=w"}, "/b": {"diff": "New file"}, "mode": "0644"}`:                    `{"/a": {"diff": "` + diffHidden + `"}, "/b": {"diff": "New file"}, "mode": "0644"}`,
		`"--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n"`:                                                         `"` + diffHidden + `"`,
		`4815`: `"[masked]"`,
	} {
		if got := m.json(m.json([]byte(raw))); string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", raw, got, want)
		}
	}
}

func TestDiffsInComments(t *testing.T) {
	for comment, want := range map[string]string{
		"Changes would have been made:\n--- \n+++ \n@@ -1,2 +1,2 @@\n id=x\n-a\n+b\n\\ No newline\nDone": "Changes would have been made:\n" + diffHidden + "\nDone",
		"  diff:\n      @@ -1 +1 @@\n      -a\n       id=x\n      @@ -9 +9 @@\n      +b\n  mode: 644":    "  diff:\n      " + diffHidden + "\n  mode: 644",
		"File /a is set to be changed\nPredicted diff:\n\r\t\t- id=x\n\r\t\t+ id=y":                      "File /a is set to be changed\nPredicted diff: " + diffHidden,
		`{'diff': '@@ -1 +1 @@\n id=x'}`: "{'diff': '" + diffHidden,
	} {
		for showDiffs, want := range map[bool]string{false: want, true: comment} {
			r := ci.Result{Detail: ci.Detail{States: []ci.State{{Comment: comment}}}}
			if New(nil, ci.Request{ShowDiffs: showDiffs}).Result(&r); r.States[0].Comment != want {
				t.Errorf("show_diffs %v: got %q, want %q", showDiffs, r.States[0].Comment, want)
			}
		}
	}
}

func TestVerdictsAndIDsStay(t *testing.T) {
	build := func(text string) (ci.Result, ci.Outcome) {
		reason := &ci.Reason{Code: "failed", Message: text}
		minion := ci.Minion{ID: "failed", Status: ci.Failed, Reason: reason}
		quoted := json.RawMessage(`"` + text + `"`)
		return ci.Result{Minion: minion, Warnings: []string{text}, Detail: ci.Detail{Return: quoted,
				States: []ci.State{{ID: text, Name: text, Status: ci.Failed, Comment: text, Changes: quoted}}}},
			ci.Outcome{Status: ci.Failed, Reason: reason, Minions: []ci.Minion{minion}, Warnings: []string{text},
				Steps: []ci.Step{{ID: text, Name: text, Target: text, Overruled: text, Status: ci.Failed, Reason: reason}}}
	}
	result, outcome := build("failed")
	knowing("failed").Result(&result)
	knowing("failed").Outcome(&outcome)
	wantResult, wantOutcome := build(Masked)
	if diff := cmp.Diff(wantResult, result) + cmp.Diff(wantOutcome, outcome); diff != "" {
		t.Error(diff)
	}
}

func TestAReasonThatQuotesAReturn(t *testing.T) {
	got := knowing().reason(ci.CodeRetcode.Because(`a.b failed, exit 1: {"secrets": {"db": "x"}, "port": 5}`))
	if want := `a.b failed, exit 1: {"secrets": {"db": "[masked]"}, "port": 5}`; got.Message != want {
		t.Errorf("got %s", got.Message)
	}
}

func TestClippingLeavesNoPartOfASecret(t *testing.T) {
	m := knowing("ZZZZZZZZZZ")
	for shift := range 12 {
		got := m.output("head"+strings.Repeat("é", shift)+strings.Repeat("ZZZZZZZZZZé", 900)+"tail", maxReason)
		if len(got) > maxReason || strings.Contains(got, "Z") || !utf8.ValidString(got) ||
			!strings.HasPrefix(got, "head") || !strings.HasSuffix(got, "tail") || m.output(got, maxReason) != got {
			t.Fatalf("got %q", got)
		}
	}
}

func TestNoSecretSurvivesInJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`S[ -~é\n😀]{2,12}S`).Draw(t, "secret")
		text := rapid.String().Draw(t, "before") + secret + rapid.String().Draw(t, "after")
		raw, _ := json.Marshal(map[string][]string{text: {text}})
		var got map[string][]string
		if err := json.Unmarshal(knowing(secret).json(raw), &got); err != nil || strings.Contains(fmt.Sprint(got), secret) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func FuzzJSONStaysValid(f *testing.F) {
	f.Add(`{"token": [1e5, {"diff": "a\\\"\ud800"}], "x": "abcd@@ -1 +1 @@\n"}`, "abcd")
	f.Fuzz(func(t *testing.T, raw, secret string) {
		if got := knowing(secret).json([]byte(raw)); json.Valid([]byte(raw)) && !json.Valid(got) {
			t.Errorf("not JSON: %s", got)
		}
	})
}

func BenchmarkResult(b *testing.B) {
	states := make([]ci.State, 200)
	for i := range states {
		name := fmt.Sprintf("/etc/app/conf.d/%d.conf", i)
		states[i] = ci.State{ID: fmt.Sprint("config ", i), Name: name, Comment: "File " + name + " is in the correct state"}
		if i%5 == 0 {
			states[i].Changes = []byte(`{"pid": 41234, "retcode": 0, "stdout": "reloaded\nok", "stderr": ""}`)
		}
	}
	for name, m := range map[string]*Masker{"no secrets": knowing(), "three secrets": knowing("hunter2-x9Q", "s3cr3t/Tok+en", "correct horse")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				m.Result(&ci.Result{Detail: ci.Detail{States: states}})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(states)), "ns/state")
		})
	}
}
