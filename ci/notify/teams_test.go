package notify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func newTeams(t *testing.T, script ...http.HandlerFunc) *standIn {
	return newStandIn(t, func(header http.Header, body []byte) (string, error) {
		if !strings.HasSuffix(header.Get("Content-Type"), "charset=UTF-8") {
			return "", errors.New("emoji need the charset")
		}
		return parseCard(body)
	}, script...)
}

// largestCard leaves room under Teams' 28 KB for what a workflow adds.
const largestCard = 21_000

// parseCard gives a card's text, and then its links. It allows only elements that are not read as Markdown.
func parseCard(body []byte) (string, error) {
	var message struct {
		Type        string
		Attachments []struct {
			ContentType string
			ContentURL  *string
			Content     element
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&message); err != nil {
		return "", err
	}
	if len(body) > largestCard || message.Type != "message" || len(message.Attachments) != 1 || message.Attachments[0].ContentType != "application/vnd.microsoft.card.adaptive" {
		return "", fmt.Errorf("these %d bytes are not a message with one small card", len(body))
	}
	return elementText(message.Attachments[0].Content)
}

func elementText(e element) (text string, err error) {
	children := slices.Concat(e.Body, e.Items, e.Inlines, e.Actions)
	switch {
	case e.Type == "TextRun" && e.Text != "" && !strings.Contains(e.Text, "\n"):
		return e.Text, nil
	case e.Type == "Action.OpenUrl" && webURL(e.URL) != nil:
		return e.Title + ": " + e.URL + "\n", nil
	case len(children) == 0 || !slices.Contains([]string{"AdaptiveCard", "Container", "RichTextBlock"}, e.Type):
		return "", fmt.Errorf("an unexpected element: %+v", e)
	}
	for _, child := range children {
		part, err := elementText(child)
		if err != nil {
			return "", err
		}
		text += part
	}
	return strings.TrimSuffix(text, "\n") + "\n", nil
}

var (
	cardLink   = regexp.MustCompile(`(?m)^CI job: https://ci\.example\.com/\S*$`)
	cardMarkup = regexp.MustCompile("<[^\u200b]|\\{\\{(DATE|TIME)\\(|[\x00\r\u202e\u2028]")
)

func TestForeignTextStaysTextInTeams(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, err := parseCard(bodyOf(t, Teams, hostileNotice(t)))
		if err != nil {
			t.Fatal(err)
		}
		if found := cardMarkup.FindString(cardLink.ReplaceAllString(text, "")); found != "" {
			t.Fatalf("%q is in:\n%s", found, text)
		}
	})
}

func TestWhatTeamsAnswers(t *testing.T) {
	teams := newTeams(t,
		answer(429, "", "Retry-After", "0"),
		answer(200, "Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 429 with ContextId "+secret),
		answer(202, ""),
		answer(400, `{"error":{"code":"WorkflowTriggerIsNotEnabled","message":"`+secret+`"}}`),
		answer(401, `{"error":{"code":"services"}}`), // a part of the URL
		answer(200, "Microsoft Teams endpoint returned HTTP error 413"))
	s := newServiceWith(t, "", Config{Destinations: []Destination{{Name: "ops", URL: teams.URL, Format: Teams}}})
	for range 4 {
		s.finish("deploy", 1)
	}
	id := s.finish("deploy", 2)
	s.serve()
	contains(t, heard(t, teams, id)[0], "FAILED deploy", "Failed on 2 web001, web002\n", "ERROR: column sku exists", "Report: "+site+"/runs/"+id+signature)
	s.counted(3, 2, 2)
	contains(t, s.file("log"), "could not tell Teams", "answered 400 WorkflowTriggerIsNotEnabled", `answered 401"`, "answered 413")
}
