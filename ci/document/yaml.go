package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// maxAliasBytes is how many bytes aliases may add to a document.
const maxAliasBytes = 1 << 20

func fromYAML(text []byte) ([]byte, error) {
	var root *yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("the document is empty")
		case errors.Is(err, io.EOF):
			c := converter{bytesLeft: 4*len(text) + maxAliasBytes}
			if err := c.value(root, 1); err != nil {
				return nil, err
			}
			return c.out, nil
		case err != nil && strings.Contains(err.Error(), "anchor"):
			// The library quotes the name, and that may be a password that starts with a star.
			return nil, errors.New("a value starts with * but names no YAML anchor; quote it")
		case err != nil:
			return nil, syntaxProblem(text, err)
		case len(doc.Content) == 0 || isBlank(doc.Content[0]):
		case root != nil:
			return nil, problem(doc.Content[0], "a second YAML document starts here; give one")
		default:
			root = doc.Content[0]
		}
	}
}

// typingErrors are what editors and pasting leave in a file, and the library's messages do not name.
var typingErrors = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`(?m)[:-]\x{a0}|^ *\x{a0}`), "replace the no-break space with a plain one"},
	{regexp.MustCompile(`(?m)^ *//`), "JSON has no comments, and YAML's start with #"},
	{regexp.MustCompile(`(?m)[:-] [*@%]`), "quote a value that starts with *, @ or %"},
}

func syntaxProblem(text []byte, err error) error {
	message := "this is neither JSON nor YAML: " + strings.TrimPrefix(err.Error(), "yaml: ")
	for _, typingError := range typingErrors {
		if at := typingError.pattern.FindIndex(text); at != nil {
			return fmt.Errorf("%s (on line %d, %s)", message, bytes.Count(text[:at[0]], []byte("\n"))+1, typingError.advice)
		}
	}
	return errors.New(message)
}

func isBlank(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value == "" }

func problem(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

// converter writes YAML nodes as JSON. It works on nodes because decoded values have lost their spelling.
type converter struct {
	out       []byte
	bytesLeft int
}

// enter counts a node against the size limit, so that a few nested aliases cannot fill the memory, and follows an alias.
func (c *converter) enter(n *yaml.Node, depth int) (*yaml.Node, error) {
	used := n
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	c.bytesLeft -= len(n.Value) + 1
	switch {
	case c.bytesLeft < 0:
		return nil, problem(used, "YAML aliases expand past the limit of 1 MiB")
	case depth > maxDepth && n.Kind != yaml.ScalarNode:
		return nil, problem(used, tooDeep, maxDepth)
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		return nil, problem(n, "a value starts with !, and YAML tags other than !!str are not read; quote it")
	case n.Anchor != "" && isBlank(n):
		return nil, problem(n, "a value starts with &, which YAML reads as an anchor on nothing; quote it")
	}
	return n, nil
}

func (c *converter) value(n *yaml.Node, depth int) error {
	n, err := c.enter(n, depth)
	if err != nil {
		return err
	}
	if n.Kind == yaml.ScalarNode {
		return c.scalar(n)
	}
	brackets, items := "[]", n.Content
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
		if items, err = c.members(n, depth); err != nil {
			return err
		}
	}
	c.out = append(c.out, brackets[0])
	for i, item := range items {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		if i > 0 && (isKey || n.Kind == yaml.SequenceNode) {
			c.out = append(c.out, ',')
		}
		if isKey {
			c.quote(item.Value)
			c.out = append(c.out, ':')
		} else if err := c.value(item, depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, brackets[1])
	return nil
}

// members gives a mapping's keys and values in turn, followed by those that << merges in.
func (c *converter) members(n *yaml.Node, depth int) ([]*yaml.Node, error) {
	var members, sources []*yaml.Node
	seen := map[string]bool{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, err := c.enter(n.Content[i], depth)
		value := n.Content[i+1]
		switch {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, problem(key, "a key must be plain text; quote a value that starts with {")
		case seen[key.Value]:
			return nil, problem(key, repeatedKey, key.Value)
		case key.Tag != "!!merge":
			members = append(members, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = value.Content
		default:
			sources = []*yaml.Node{value}
		}
		seen[key.Value] = true
	}
	for _, source := range sources {
		source, err := c.enter(source, depth)
		if err != nil {
			return nil, err
		}
		if source.Kind != yaml.MappingNode {
			return nil, problem(source, "<< can only merge mappings")
		}
		merged, err := c.members(source, depth+1)
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(merged); i += 2 {
			if !seen[merged[i].Value] {
				members, seen[merged[i].Value] = append(members, merged[i:i+2]...), true
			}
		}
	}
	return members, nil
}

func (c *converter) scalar(n *yaml.Node) error {
	if n.Style != 0 {
		c.quote(n.Value)
		return nil
	}
	switch n.Value {
	case "", "~", "null", "Null", "NULL":
		c.out = append(c.out, "null"...)
	case "true", "True", "TRUE", "false", "False", "FALSE":
		c.out = append(c.out, strings.ToLower(n.Value)...)
	case "yes", "Yes", "YES", "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF":
		// Neither guess is safe: Salt's YAML reads no as false, and the text "no" is true to Jinja.
		return problem(n, "yes, no, on and off are booleans to some YAML readers and text to others; write true or false, or quote it")
	default:
		if printsAsTyped(n.Value) {
			c.out = append(c.out, n.Value...)
		} else {
			c.quote(n.Value)
		}
	}
	return nil
}

var (
	integer = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)
	decimal = regexp.MustCompile(`^-?\d+\.\d+$`)
)

// printsAsTyped reports whether text is a number that prints again just as it was typed.
func printsAsTyped(text string) bool {
	if integer.MatchString(text) {
		_, err := strconv.ParseInt(text, 10, 64)
		return err == nil
	}
	number, err := strconv.ParseFloat(text, 64)
	return err == nil && decimal.MatchString(text) && strconv.FormatFloat(number, 'f', -1, 64) == strings.TrimSuffix(text, ".0")
}

func (c *converter) quote(text string) {
	c.out, _ = jsontext.AppendQuote(c.out, text) // fails only on broken UTF-8, which JSON refused earlier
}
