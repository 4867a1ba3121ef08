package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// FromYAML reads Salt's YAML, which is how it sends a return that is not UTF-8.
func FromYAML(data []byte) (Value, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return Value{}, fmt.Errorf("not YAML: %w", err)
	}
	if len(root.Content) == 0 {
		return Value{}, errors.New("not YAML: it is empty")
	}
	w := jsonWriter{limit: 1<<20 + 16*len(data)}
	if err := w.node(root.Content[0], 0); err != nil {
		return Value{}, err
	}
	return Parse(w.Bytes())
}

// jsonWriter keeps the order of keys, and numbers as they are spelt.
type jsonWriter struct {
	bytes.Buffer
	limit int
}

func (w *jsonWriter) node(n *yaml.Node, depth int) error {
	if depth > 1000 || w.Len() > w.limit {
		return errors.New("the YAML nests too deeply, or its aliases expand too far")
	}
	switch n.Kind {
	case yaml.AliasNode:
		return w.node(n.Alias, depth+1)
	case yaml.MappingNode, yaml.SequenceNode:
		return w.collection(n, depth)
	}
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		w.WriteString("null")
	case tag == "!!bool" && (strings.EqualFold(n.Value, "true") || strings.EqualFold(n.Value, "false")):
		w.WriteString(strings.ToLower(n.Value))
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(n.Value)):
		w.WriteString(n.Value)
	default:
		w.text(n)
	}
	return nil
}

func (w *jsonWriter) collection(n *yaml.Node, depth int) error {
	isMap, brackets := n.Kind == yaml.MappingNode, "[]"
	if isMap {
		brackets = "{}"
	}
	w.WriteByte(brackets[0])
	for i, child := range n.Content {
		if i > 0 && (!isMap || i%2 == 0) {
			w.WriteByte(',')
		}
		if isMap && i%2 == 0 {
			w.text(child)
			w.WriteByte(':')
		} else if err := w.node(child, depth+1); err != nil {
			return err
		}
	}
	w.WriteByte(brackets[1])
	return nil
}

func (w *jsonWriter) text(n *yaml.Node) {
	text := n.Value
	if n.Tag == "!!binary" {
		if raw, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")); err == nil {
			text = string(raw)
		}
	}
	quoted, _ := json.Marshal(text) // a string always encodes; bytes that are not UTF-8 become U+FFFD
	w.Write(quoted)
}
