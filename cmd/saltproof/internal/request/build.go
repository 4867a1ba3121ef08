package request

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// Build gives the request, checked as the service will check it. With an error, it gives only
// what names the run in a report, as far as that is known.
func (f *Flags) Build(stdin io.Reader, getenv func(string) string) (ci.Request, error) {
	b := &builder{tree: object{}, stdin: stdin}
	req, err := f.build(b, getenv)
	if err != nil {
		req = labelOf(b.tree)
	}
	// Other lists replace the file's. Replacing this one would unmask the secrets that the file lists.
	req.Secrets = append(req.Secrets, f.Secret...)
	return req, err
}

// labelOf reads the name and the title of a request that is wrong elsewhere.
func labelOf(tree object) ci.Request {
	label := object{}
	for _, field := range []string{"name", "kind", "target", "target_type", "sls", "function", "jid", "test", "source"} {
		if value, given := tree[field]; given {
			label[field] = value
		}
	}
	data, _ := json.Marshal(label) // it was read from JSON
	if req, err := ci.ParseRequest(data); err == nil {
		return req
	}
	name, _ := tree["name"].(string)
	return ci.Request{Name: name, Test: tree["test"] == true}
}

func (f *Flags) build(b *builder, getenv func(string) string) (ci.Request, error) {
	if source := sourceOf(getenv); len(source) > 0 {
		b.tree["source"] = source
	}
	if f.File != nil {
		b.overlay(b.file("--file", *f.File))
	}
	b.overlay(b.decode(json.Marshal(f)))
	if len(f.SLS) > 0 {
		b.tree["sls"] = strings.Join(f.SLS, ",")
	}
	if exclude := f.exclusions(); len(exclude) > 0 {
		b.tree["exclude"] = exclude
	}
	for _, path := range f.PillarFile {
		b.overlay(object{"pillar": b.file("--pillar-file", path)})
	}
	b.pairs("pillar", "--pillar", f.Pillar, asText)
	b.pairs("kwargs", "--kwarg", f.Kwarg, asText)
	b.pairs("kwargs", "--kwarg-json", f.KwargJSON, asJSON)
	if f.Expect.Returns != nil {
		value, err := ExpectedReturn(*f.Expect.Returns)
		if err != nil {
			return ci.Request{}, err
		}
		b.overlay(object{"expect": object{"returns": value}}) // as raw JSON it replaces the file's map, and is not merged with it
	}
	if err := f.addFiles(b); err != nil {
		return ci.Request{}, err
	}
	b.request(ci.FieldBeforeWave, f.BeforeWave)
	b.request(ci.FieldAfterWave, f.AfterWave)
	b.request(ci.FieldRollback, f.Rollback)
	b.request(ci.FieldFinally, f.Finally)
	if b.err != nil {
		return ci.Request{}, b.err
	}

	data, err := json.Marshal(b.tree)
	if err != nil {
		return ci.Request{}, err
	}
	return ci.ParseRequest(data)
}

// addFiles adds to expect.files what --expect-files-since finds.
func (f *Flags) addFiles(b *builder) error {
	switch {
	case f.Expect.FilesSince == nil && f.StatesDir != nil:
		return errors.New("--states-dir has no effect without --expect-files-since")
	case f.Expect.FilesSince == nil:
		return nil
	case f.StatesDir != nil && *f.StatesDir == "":
		return errors.New("--states-dir is empty; is a CI variable unset?")
	}
	files, note, err := filesSince(*cmp.Or(f.StatesDir, new(".")), *f.Expect.FilesSince)
	if err != nil {
		return fmt.Errorf("--expect-files-since: %w", err)
	}
	f.Note = note
	if len(files) > 0 {
		b.overlay(object{"expect": object{"files": files}})
	}
	return nil
}

// ExpectedReturn reads the value of --expect-returns.
func ExpectedReturn(text string) (json.RawMessage, error) {
	if !json.Valid([]byte(text)) {
		return nil, errors.New(`--expect-returns must be JSON, such as true, 0, '"text"' or '{"status": 200}'`)
	}
	return json.RawMessage(strings.TrimSpace(text)), nil
}

func (f *Flags) exclusions() (all []ci.Exclusion) {
	for _, sls := range SplitAtCommas(f.Exclude) {
		all = append(all, ci.Exclusion{SLS: sls})
	}
	for _, id := range f.ExcludeID {
		all = append(all, ci.Exclusion{ID: id})
	}
	return all
}

// idList is a repeatable flag whose values may be comma-separated.
type idList []string

func (l idList) MarshalJSON() ([]byte, error) { return json.Marshal(SplitAtCommas(l)) }

// SplitAtCommas keeps empty items, which usually come from an unset CI variable. kong's own splitting
// would drop them silently.
func SplitAtCommas(values []string) (items []string) {
	for _, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}
