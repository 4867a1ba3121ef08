package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/saltproof/saltproof/ci/report"
)

func newSlack(t *testing.T, script ...http.HandlerFunc) *standIn {
	return newStandIn(t, func(_ http.Header, body []byte) (string, error) {
		message, err := parse(body)
		return message.Text, err
	}, script...)
}

type textObject struct {
	Type, Text string
	Verbatim   bool
}

type payload struct {
	Text   string
	Blocks []struct {
		Type     string
		Text     textObject
		Elements []textObject
	}
}

func (p payload) objects() (all []textObject) {
	for _, block := range p.Blocks {
		if all = append(all, block.Elements...); block.Type == "section" {
			all = append(all, block.Text)
		}
	}
	return all
}

// parse refuses what Slack documents as too large or malformed.
func parse(body []byte) (p payload, err error) {
	length := func(text string) int { return len(utf16.Encode([]rune(text))) }
	if err := json.Unmarshal(body, &p); err != nil {
		return p, err
	}
	if p.Text == "" || length(p.Text) > 40000 || len(p.Blocks) > 50 {
		return p, errors.New("a message needs a text of up to 40,000 characters, and has up to 50 blocks")
	}
	for _, block := range p.Blocks {
		if block.Type != "section" && (block.Type != "context" || len(block.Elements) == 0 || len(block.Elements) > 10) {
			return p, fmt.Errorf("a %s block with %d elements", block.Type, len(block.Elements))
		}
	}
	for _, o := range p.objects() {
		if n := length(o.Text); n == 0 || n > 3000 || o.Type != "mrkdwn" && (o.Type != "plain_text" || o.Verbatim) {
			return p, fmt.Errorf("a %s text of %d characters", o.Type, n)
		}
	}
	return p, nil
}

var (
	ownLink  = regexp.MustCompile(`<https?://[^<>|()\s]+\|(Report|Review|CI job|Fleet)>`)
	ownCode  = regexp.MustCompile("```\n[^`]*\n```|`[^`\n]+`")
	entities = strings.NewReplacer("&amp;", "", "&lt;", "", "&gt;", "", "@\u200b", "")
	// Every piece of foreign text has one of these, and our own words have none.
	foreignSign = regexp.MustCompile("(?i)evil|here|channel|U123|web1|DATE|&|😀|ˋ|`|\ufffd")
)

func TestForeignTextStaysTextInSlack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		message, err := parse(bodyOf(t, Slack, hostileNotice(t)))
		if err != nil {
			t.Fatal(err)
		}
		for _, o := range append(message.objects(), textObject{"mrkdwn", message.Text, true}) {
			rest := ownLink.ReplaceAllString(o.Text, "")
			if strings.ContainsAny(entities.Replace(rest), "<>&@\x00\r\u202e") {
				t.Fatalf("unescaped text in %q", o.Text)
			}
			if outside := ownCode.ReplaceAllString(rest, ""); o.Type == "mrkdwn" && (!o.Verbatim || foreignSign.MatchString(outside)) {
				t.Fatalf("%q stands outside code in %q", outside, o.Text)
			}
		}
	})
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	got := slackSection(describeCause(report.Cause{Title: "render", Detail: "1\n2\n3\n4\n5\n6\n7\n8\n9\n10"}))
	equal(t, got, "*Cause*\n```\nrender\n1\n2\n…\n6\n7\n8\n9\n10\n```")
	equal(t, escape("ab<<<<<<yz", 19, slackEscapes), "ab&lt; … &lt;yz")
}

func TestOnlyWebAddressesAreLinked(t *testing.T) {
	for address, want := range map[string]string{
		"http://ci/job/a%20b/7/?x=1&y=2": "<http://ci/job/a%20b/7/?x=1&amp;y=2|CI job>",
		"HTTPS://ci/?a|b><!here>":        "<https://ci/?a%7Cb%3E%3C!here%3E|CI job>",
		"javascript:alert(1)":            "",
		"slack://open":                   "",
		"//ci/job":                       "",
		"https:job":                      "",
		"https://ann:token@ci/job":       "",
		"https://ci/\n<!channel>":        "",
	} {
		var m message
		m.addLink("CI job", address)
		equal(t, strings.Join(slackFooter(m), ""), want)
	}
}
