// Package fit writes lists of changes or failures within a size limit, in the layout that a format gives it.
package fit

// Item is a change or a failure in a listing. Its text is printable, but not escaped.
type Item struct {
	Line      string
	Title     string // names the state: it heads the detail, and stands for the line where room is short
	Detail    string // empty if the line says everything
	IsDiff    bool
	HidesDiff bool
}

// WithNote puts a note in brackets before the item's line and title.
func (it Item) WithNote(note string) Item {
	it.Line, it.Title = "["+note+"]  "+it.Line, "["+note+"]  "+it.Title
	return it
}

// Listing is the changes, or the failures, that some minions have in common.
type Listing struct {
	Heading    string
	Step       int // of an orchestration, or zero
	Minions    []string
	Lead       string // our own words before the lines
	Items      []Item
	OfFailures bool // their details get room before those of changes
}
