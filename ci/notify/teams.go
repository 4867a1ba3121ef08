package notify

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type teamsSender struct{ endpoint }

var (
	teamsCode = regexp.MustCompile(`"code"\s*:\s*"([A-Za-z]{1,60})"`)
	// A webhook of the older connectors answers 200 when it is throttled, and gives the true status in its body.
	connectorStatus = regexp.MustCompile(`Microsoft Teams endpoint returned HTTP error ([45]\d\d)`)
)

func (s teamsSender) send(ctx context.Context, what notice) error {
	body, err := encode(teamsPayload(newMessage(what)))
	if err != nil {
		return err
	}
	// Teams asks for the charset if a card has emoji.
	answer, err := s.post(ctx, http.Header{"Content-Type": {"application/json; charset=UTF-8"}}, body)
	if err != nil {
		return err
	}
	if found := connectorStatus.FindStringSubmatch(answer.body); found != nil {
		answer.status, _ = strconv.Atoi(found[1]) // it is three digits
	}
	return s.chatError(answer, teamsCode)
}

// element is any part of an Adaptive Card. All text is in TextRuns, which, unlike a TextBlock or a FactSet,
// are not read as Markdown.
type element struct {
	Type    string    `json:"type"`
	Schema  string    `json:"$schema,omitempty"`
	Version string    `json:"version,omitempty"`
	Style   string    `json:"style,omitempty"`
	Spacing string    `json:"spacing,omitempty"`
	Body    []element `json:"body,omitempty"`
	Items   []element `json:"items,omitempty"`
	Inlines []element `json:"inlines,omitempty"`
	Actions []element `json:"actions,omitempty"`

	Text     string `json:"text,omitempty"`
	Weight   string `json:"weight,omitempty"`
	FontType string `json:"fontType,omitempty"`
	IsSubtle bool   `json:"isSubtle,omitempty"`

	Title string `json:"title,omitempty"`
	URL   string `json:"url,omitempty"`
}

func teamsPayload(m message) map[string]any {
	card := element{Type: "AdaptiveCard", Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Version: "1.2"}
	card.Body = []element{richText(element{Type: "TextRun", Text: m.prefix + teamsText(oneLine(m.headline), headlineSize), Weight: "bolder"})}
	for _, s := range m.sections {
		card.Body = append(card.Body, teamsSection(s)...)
	}
	var footer line
	for _, note := range slices.Concat(m.pointers, m.notes) {
		footer = append(append(footer, words(" · ")), note...)
	}
	if len(footer) > 0 {
		runs := teamsRuns(footer[1:])
		for i := range runs {
			runs[i].IsSubtle = true
		}
		card.Body = append(card.Body, richText(runs...))
	}
	for _, l := range m.links {
		card.Actions = append(card.Actions, element{Type: "Action.OpenUrl", Title: l.label, URL: l.address})
	}
	return map[string]any{"type": "message", "attachments": []any{
		map[string]any{"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": nil, "content": card},
	}}
}

func richText(runs ...element) element { return element{Type: "RichTextBlock", Inlines: runs} }

// teamsSection makes a block of each line, since the schema does not say what a line break in a TextRun does.
func teamsSection(s section) []element {
	var blocks, code []element
	for _, l := range s.lines {
		blocks = appendLine(blocks, teamsRuns(l)...)
	}
	for text := range strings.SplitSeq(teamsText(oneLine(s.title), titleSize)+"\n"+teamsText(s.detail, detailSize), "\n") {
		if strings.TrimSpace(text) != "" {
			code = appendLine(code, element{Type: "TextRun", Text: text, FontType: "monospace"})
		}
	}
	if len(code) > 0 {
		blocks = append(blocks, element{Type: "Container", Style: "emphasis", Spacing: "small", Items: code})
	}
	return blocks
}

func appendLine(blocks []element, runs ...element) []element {
	block := richText(runs...)
	if len(blocks) > 0 {
		block.Spacing = "none"
	}
	return append(blocks, block)
}

func teamsRuns(l line) (runs []element) {
	for _, s := range l {
		run := element{Type: "TextRun", Text: teamsText(s.words, wordsSize)}
		if s.bold {
			run.Weight = "bolder"
		}
		var shown []string
		for _, name := range s.names {
			shown = append(shown, teamsText(oneLine(name), nameSize))
		}
		if len(shown) > 0 {
			run.Text, run.FontType = strings.Join(shown, ", "), "monospace"
		}
		if run.Text != "" {
			runs = append(runs, run)
		}
	}
	return runs
}

// A zero-width space breaks up the two things that Teams can read into a card's text: <at>, which is
// a mention, and the functions that format a date.
var (
	teamsEscapes  = map[rune]string{'<': "<\u200b"}
	dateFunctions = strings.NewReplacer("{{DATE(", "{{\u200bDATE(", "{{TIME(", "{{\u200bTIME(")
)

func teamsText(text string, size int) string {
	return escape(dateFunctions.Replace(text), size, teamsEscapes)
}
