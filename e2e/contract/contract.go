// Package contract checks HTTP answers against openapi.yaml.
package contract

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/saltproof/saltproof"
)

// Contract is openapi.yaml, and which of its answers have been seen.
type Contract struct {
	doc  *openapi3.T
	seen sync.Map
}

// Load reads the contract. Unlike the published one, it allows no field that is not described.
func Load(t testing.TB) *Contract {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData(saltproof.OpenAPI)
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatalf("openapi.yaml: %v", err)
	}
	for _, schema := range doc.Components.Schemas {
		forbidExtras(schema.Value)
	}
	return &Contract{doc: doc}
}

func forbidExtras(schema *openapi3.Schema) {
	if len(schema.Properties) > 0 {
		schema.AdditionalProperties.Has = new(false)
	}
	for _, property := range schema.Properties {
		if property.Ref == "" {
			forbidExtras(property.Value)
		}
	}
}

// Schema gives a named schema.
func (c *Contract) Schema(name string) *openapi3.Schema { return c.doc.Components.Schemas[name].Value }

// AllowsParameter says why a GET route's parameter, in the "query" or the "header", does not allow a value, or gives nil.
func (c *Contract) AllowsParameter(path, in, name, value string) error {
	parameter := c.doc.Paths.Value(path).Get.Parameters.GetByInAndName(in, name)
	if value == "" && parameter.AllowEmptyValue {
		return nil
	}
	return parameter.Schema.Value.VisitJSON(value)
}

// AllowsBody says why the schema of a POST route does not allow a JSON body, or gives nil.
func (c *Contract) AllowsBody(path, body string) error {
	return visit(c.doc.Paths.Value(path).Post.RequestBody.Value.Content["application/json"].Schema.Value, body)
}

var (
	runPath    = regexp.MustCompile(`^/v1/runs/[^/]+`)
	hookPath   = regexp.MustCompile(`^/v1/hooks/[^/]+`)
	minionPath = regexp.MustCompile(`^/v1/fleet/[^/]+`)
)

// Check says how an answer departs from the contract: by route, status, headers, type or body.
func (c *Contract) Check(method, target string, status int, header http.Header, body []byte) error {
	path, _, _ := strings.Cut(target, "?")
	path = hookPath.ReplaceAllString(runPath.ReplaceAllString(path, "/v1/runs/{id}"), "/v1/hooks/{name}")
	path = minionPath.ReplaceAllString(path, "/v1/fleet/{minion}")
	name := fmt.Sprint(method, " ", path, " ", status)
	item := c.doc.Paths.Value(path)
	if item == nil || item.GetOperation(method) == nil || item.GetOperation(method).Responses.Status(status) == nil {
		return fmt.Errorf("%s is not in the contract", name)
	}
	c.seen.Store(name, true)
	if err := c.fits(item.GetOperation(method).Responses.Status(status).Value, header, body); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (c *Contract) fits(response *openapi3.Response, header http.Header, body []byte) error {
	for name, described := range response.Headers {
		if described.Value.Required && header.Get(name) == "" {
			return fmt.Errorf("the header %s is missing", name)
		}
	}
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	content := response.Content[mediaType]
	switch {
	case content == nil:
		return fmt.Errorf("the type %q is not in the contract", mediaType)
	case strings.HasSuffix(mediaType, "json"):
		return visit(content.Schema.Value, string(body))
	case mediaType == "text/event-stream":
		for frame := range strings.SplitSeq(string(body), "\n\n") {
			if fields := eventFields(frame); fields["data"] != nil {
				if err := content.Schema.Value.VisitJSON(fields); err != nil {
					return err
				}
			}
			if _, data, ok := strings.Cut(frame, "\ndata: "); ok && strings.HasPrefix(frame, "id: ") {
				if err := visit(c.Schema("Event"), data); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// eventFields reads one server-sent event.
func eventFields(frame string) map[string]any {
	fields := map[string]any{}
	for line := range strings.SplitSeq(frame, "\n") {
		if name, value, _ := strings.Cut(line, ": "); name != "" {
			fields[name] = value
		}
	}
	return fields
}

func visit(schema *openapi3.Schema, text string) error {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	return schema.VisitJSON(value)
}

// Unseen lists the answers that the contract promises and Check has not met.
func (c *Contract) Unseen() (names []string) {
	for path, item := range c.doc.Paths.Map() {
		for method, operation := range item.Operations() {
			for status := range operation.Responses.Map() {
				name := method + " " + path + " " + status
				if _, seen := c.seen.Load(name); !seen {
					names = append(names, name)
				}
			}
		}
	}
	slices.Sort(names)
	return names
}
