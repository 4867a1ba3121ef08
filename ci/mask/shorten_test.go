package mask

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/saltproof/saltproof/ci"
)

func failedWith(message string) ci.Minion {
	return ci.Minion{ID: "web1", Status: ci.Failed, Reason: &ci.Reason{Code: ci.CodeStateFailed, Message: message}}
}

func TestAShortReasonKeepsWholeLinesAtBothEnds(t *testing.T) {
	const first, frame, last = "app: migrate (cmd.run) failed, exit 1: Traceback (most recent call last):\n", "  File \"/srv/app/db.py\", line 12, in run\n", "KeyError: 'sku'"
	long := failedWith(first + strings.Repeat(frame, 40) + last + "\n")
	want := strings.TrimSuffix(first+strings.Repeat(frame, 4), "\n") + " [...] " + strings.Repeat(frame, 3) + last
	if got := Shorten(long).Reason; got.Message != want || got.Code != ci.CodeStateFailed {
		t.Errorf("got %+v", got)
	}
	if len(long.Reason.Message) < 1000 {
		t.Error("the result's own reason was shortened too")
	}
}

func TestAShortReasonIsWholeCharactersWithinItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		alphabet := rapid.SampledFrom([]string{"aé世😀", "😀", "a世 ", "ab😀 \n"}).Draw(t, "alphabet")
		message := rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 90, 600, -1).Draw(t, "message")
		got := Shorten(failedWith(message)).Reason.Message
		head, tail, _ := strings.Cut(got, omission)
		trimmed := strings.TrimSpace(message)
		if len(message) <= maxShortReason && got != message || len(message) > maxShortReason &&
			(len(got) > maxShortReason || !utf8.ValidString(got) || !strings.HasPrefix(trimmed, head) || !strings.HasSuffix(trimmed, tail)) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAnOutcomeIsShortenedAfterMasking(t *testing.T) {
	const secret = "QQQQ correct horse ZZZZ"
	m := New(nil, ci.Request{Secrets: []string{secret}})
	for at := range 600 {
		o := ci.Outcome{Minions: []ci.Minion{failedWith(strings.Repeat(",", at) + secret + strings.Repeat(",", 600-at))}}
		m.Outcome(&o)
		if got := o.Minions[0].Reason.Message; len(got) > maxShortReason || strings.ContainsAny(got, "QZ") {
			t.Fatalf("with the secret at %d: %q", at, got)
		}
	}
}

func TestASecretThatIsLearnedAfterShorteningIsNotShownInPart(t *testing.T) {
	const secret = "QQQQ-correct-horse-ZZZZ"
	m := New(nil, ci.Request{Secrets: []string{secret}})
	for _, filler := range []string{"x", ",", " "} {
		for at := range 600 {
			early := Shorten(failedWith("a" + strings.Repeat(filler, at) + secret + strings.Repeat(filler, 600-at) + "b"))
			o := ci.Outcome{Minions: []ci.Minion{early}}
			m.Outcome(&o)
			if got := o.Minions[0].Reason.Message; strings.ContainsAny(got, "QZ") {
				t.Fatalf("with the secret at %d: %q", at, got)
			}
		}
	}
}

func TestTextWithoutSpacesKeepsBothEnds(t *testing.T) {
	for _, unit := range []string{`"a":1,`, "失敗"} {
		head, tail, _ := strings.Cut(Shorten(failedWith(strings.Repeat(unit, 200))).Reason.Message, omission)
		if len(head) < 200 || len(tail) < 100 {
			t.Errorf("got %q and %q", head, tail)
		}
	}
}
