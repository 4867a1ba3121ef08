package ci

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// ParseRequest decodes a request strictly, checks it, and fills in its kind and target type.
// The error is a *FieldError. What it returns survives json.Marshal and another ParseRequest.
func ParseRequest(data []byte) (Request, error) {
	tree, problem := readTree(data)
	if problem != nil {
		return Request{}, problem
	}
	req, problem := parseRequest(tree, nil, "")
	if problem != nil {
		return Request{}, problem
	}
	// Stored and read back, an empty list is no list. A resumed run must see the same request.
	var stored Request
	data, _ = json.Marshal(req) // it was read from JSON
	err := json.Unmarshal(data, &stored)
	return stored, err
}

// parseRequest reads a request or, unless parent is nil, the one in that field of parent.
func parseRequest(tree any, parent *Request, field string) (Request, *FieldError) {
	var r Request
	object, ok := tree.(map[string]any)
	if !ok {
		return r, refuse("", `must be an object such as {"target": "web*", "sls": ["app"]}, not %s`, typeOf(tree))
	}
	given := fieldsIn(object)
	around := map[string]any{}
	for _, name := range aroundFields {
		around[name] = object[name]
		delete(object, name)
	}
	if err := expandShorthands(object); err != nil {
		return r, err
	}
	if err := decode(object, &r); err != nil {
		return r, err
	}
	if !given["kind"] {
		r.Kind = KindState
	}
	takesMinions := parent != nil && field != FieldFinally && r.Kind.Targeted() && !given["target"]
	if !given["target_type"] && r.TargetType == "" && r.Kind.Targeted() && !takesMinions {
		r.TargetType = "glob"
	}
	if err := cmp.Or(r.checkAround(parent, field, given, takesMinions), r.check(given, takesMinions)); err != nil {
		return r, err
	}
	for _, name := range aroundFields {
		if !given[name] {
			continue
		}
		inner, err := parseRequest(around[name], &r, name)
		if err != nil {
			err.Field = strings.TrimSuffix(name+"."+err.Field, ".")
			return r, err
		}
		*r.Field(name) = &inner
	}
	return r, nil
}

// fieldSet holds the fields that a caller wrote, such as "batch" and "expect.minions". It tells
// a zero or an empty string, which is often an unset CI variable, from a field left out.
type fieldSet map[string]bool

func fieldsIn(object map[string]any) fieldSet {
	given := fieldSet{}
	for name := range object {
		given[name] = true
	}
	for _, outer := range []string{"expect", "allow", "await_restart"} {
		inner, _ := object[outer].(map[string]any)
		for name := range inner {
			given[outer+"."+name] = true
		}
	}
	return given
}

// firstOf gives the first of the fields that the caller wrote, or "".
func (given fieldSet) firstOf(fields ...string) string {
	if i := slices.IndexFunc(fields, func(field string) bool { return given[field] }); i >= 0 {
		return fields[i]
	}
	return ""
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
