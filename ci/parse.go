package ci

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// FieldError says which part of a request is wrong. It never quotes a value, which may be a secret.
type FieldError struct {
	Field   string // a path such as "expect.minions[2]"; empty for the request as a whole
	Message string
}

func (e *FieldError) Error() string { return cmp.Or(e.Field, "request") + ": " + e.Message }

func refuse(field, format string, args ...any) *FieldError {
	return &FieldError{Field: field, Message: fmt.Sprintf(format, args...)}
}

// ParseRequest decodes a request strictly, checks it, and fills in its kind and target type.
// The error is a *FieldError. What it returns survives json.Marshal and another ParseRequest.
func ParseRequest(data []byte) (Request, error) {
	tree, problem := readTree(data)
	if problem != nil {
		return Request{}, problem
	}
	req, problem := parseRequest(tree, nil)
	if problem != nil {
		return Request{}, problem
	}
	// Stored and read back, an empty list is no list. A resumed run must see the same request.
	var stored Request
	data, _ = json.Marshal(req) // it was read from JSON
	err := json.Unmarshal(data, &stored)
	return stored, err
}

// UnmarshalJSON reads a request that was checked before, and may be masked. Numbers stay as written.
func (r *Request) UnmarshalJSON(data []byte) error {
	type plain Request
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*plain)(r))
}

// parseRequest reads a request, or the finally of parent.
func parseRequest(tree any, parent *Request) (Request, *FieldError) {
	var r Request
	object, ok := tree.(map[string]any)
	if !ok {
		return r, refuse("", `must be an object such as {"target": "web*", "sls": ["app"]}, not %s`, typeOf(tree))
	}
	given := fieldsIn(object)
	finally := object["finally"]
	delete(object, "finally")
	if err := expandShorthands(object); err != nil {
		return r, err
	}
	if err := decode(object, &r); err != nil {
		return r, err
	}
	if !given["kind"] {
		r.Kind = KindState
	}
	if !given["target_type"] && r.TargetType == "" && r.Kind.Targeted() {
		r.TargetType = "glob"
	}
	if parent != nil {
		if err := r.checkFinally(*parent, given); err != nil {
			return r, err
		}
	}
	if err := r.check(given); err != nil || !given["finally"] {
		return r, err
	}
	last, err := parseRequest(finally, &r)
	if err != nil {
		err.Field = strings.TrimSuffix("finally."+err.Field, ".")
	}
	r.Finally = &last
	return r, err
}

// checkFinally checks r as the finally of parent, and makes it a dry run if parent is one.
func (r *Request) checkFinally(parent Request, given fieldSet) *FieldError {
	switch {
	case given["finally"]:
		return refuse("finally", "a finally cannot have a finally of its own")
	case given["lock"]:
		return refuse("lock", "a finally runs under its request's lock; set lock there")
	case r.Kind == KindJob:
		return refuse("kind", "a finally must start work, and a job only judges what something else started")
	case !parent.DryRun() || !slices.Contains(stateKinds, r.Kind):
		return nil
	case given["test"] && !r.Test:
		return refuse("test", "the finally of a dry run must be a dry run too; leave test out")
	}
	r.Test = true
	return nil
}

// fieldSet holds the fields that a caller wrote, such as "batch" and "expect.minions". It tells
// a zero or an empty string, which is often an unset CI variable, from a field left out.
type fieldSet map[string]bool

func fieldsIn(object map[string]any) fieldSet {
	given := fieldSet{}
	for name := range object {
		given[name] = true
	}
	expect, _ := object["expect"].(map[string]any)
	for name := range expect {
		given["expect."+name] = true
	}
	return given
}

// expandShorthands rewrites the fields that have several spellings into the one that Request has.
func expandShorthands(object map[string]any) *FieldError {
	for _, name := range []string{"sls", "exclude"} {
		if text, ok := object[name].(string); ok {
			var items []any
			for item := range strings.SplitSeq(text, ",") {
				items = append(items, strings.TrimSpace(item))
			}
			object[name] = items
		}
	}
	exclusions, _ := object["exclude"].([]any)
	for i, item := range exclusions {
		if sls, ok := item.(string); ok {
			exclusions[i] = map[string]any{"sls": sls}
		}
	}
	ids, ok := object["target"].([]any)
	if !ok {
		return nil
	}
	if targetType, given := object["target_type"]; given && targetType != "list" {
		return refuse("target_type", `must be "list", or left out, when target is an array`)
	}
	texts := make([]string, len(ids))
	for i, id := range ids {
		if texts[i], ok = id.(string); !ok || strings.Contains(texts[i], ",") {
			return refuse(at("target", i), "must be one minion id, as a string")
		}
	}
	object["target"], object["target_type"] = strings.Join(texts, ","), "list"
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
