package notify

import (
	"context"
	"net/http"
	"regexp"
	"strings"

	"github.com/slack-go/slack"
)

type slackSender struct{ endpoint }

var slackCode = regexp.MustCompile(`^\s*([a-z]{1,20}(?:_[a-z]{1,20}){1,8})\s*$`)

func (s slackSender) send(ctx context.Context, what notice) error {
	body, err := encode(slackPayload(newMessage(what)))
	if err != nil {
		return err
	}
	answer, err := s.post(ctx, http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return err
	}
	return s.chatError(answer, slackCode)
}

// Foreign text is only ever put in plain text, a code span or a code block, and cannot leave it.
var slackEscapes = map[rune]string{
	'&': "&amp;", '<': "&lt;", '>': "&gt;",
	'`': "\u02cb",  // looks like a backtick, but ends no code; Slack has no escape for one
	'@': "@\u200b", // Mattermost pings for a bare @channel
}

func slackPayload(m message) *slack.WebhookMessage {
	headline := escape(oneLine(m.headline), headlineSize, slackEscapes)
	blocks := []slack.Block{slack.NewSectionBlock(slack.NewTextBlockObject(slack.PlainTextType, m.prefix+headline, false, false), nil, nil)}
	// Mattermost ignores blocks and reads the text as Markdown, so that says everything too.
	text := []string{m.prefix + "`" + headline + "`"}
	for _, s := range m.sections {
		if section := slackSection(s); section != "" {
			blocks, text = append(blocks, slack.NewSectionBlock(markup(section), nil, nil)), append(text, section)
		}
	}
	if footer := slackFooter(m); len(footer) > 0 {
		var notes []slack.MixedElement
		for _, note := range footer {
			notes = append(notes, markup(note))
		}
		blocks, text = append(blocks, slack.NewContextBlock("", notes...)), append(text, strings.Join(footer, " · "))
	}
	return &slack.WebhookMessage{Text: strings.Join(text, "\n"), Blocks: &slack.Blocks{BlockSet: blocks}, UnfurlLinks: new(false), UnfurlMedia: new(false)}
}

// markup is verbatim, so that Slack makes no mentions or links of its own.
func markup(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.MarkdownType, text, false, true)
}

func slackSection(s section) string {
	var lines []string
	for _, l := range s.lines {
		lines = append(lines, slackLine(l))
	}
	if code := strings.TrimSpace(escape(s.title, titleSize, slackEscapes) + "\n" + escape(s.detail, detailSize, slackEscapes)); code != "" {
		lines = append(lines, "```", code, "```")
	}
	return strings.Join(lines, "\n")
}

func slackLine(l line) string {
	var text strings.Builder
	for _, s := range l {
		if own := escape(s.words, wordsSize, slackEscapes); s.bold {
			text.WriteString("*" + own + "*")
		} else {
			text.WriteString(own)
		}
		for i, name := range s.names {
			if i > 0 {
				text.WriteString(" ")
			}
			text.WriteString("`" + escape(oneLine(name), nameSize, slackEscapes) + "`")
		}
	}
	return text.String()
}

func slackFooter(m message) (footer []string) {
	for _, pointer := range m.pointers {
		footer = append(footer, slackLine(pointer))
	}
	for _, l := range m.links {
		footer = append(footer, "<"+strings.ReplaceAll(l.address, "&", "&amp;")+"|"+l.label+">")
	}
	for _, note := range m.notes {
		footer = append(footer, slackLine(note))
	}
	return footer
}
