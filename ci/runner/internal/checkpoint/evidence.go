package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
)

// Evidence is one record of a run's journal: an event that an orchestration's verdict may rest on.
// A record with no tag stands for a gap in the events.
type Evidence struct {
	JID  string // the orchestration's
	Tag  string
	Data []byte // the event's data, as Salt wrote it
}

// Encode gives the stored form: the jid, the tag and the data, with a NUL after the first two.
func (e Evidence) Encode() []byte { return fmt.Appendf(nil, "%s\x00%s\x00%s", e.JID, e.Tag, e.Data) }

// DecodeEvidence reads what Encode wrote.
func DecodeEvidence(record []byte) (Evidence, error) {
	fields := bytes.SplitN(record, []byte{0}, 3)
	if len(fields) != 3 {
		return Evidence{}, errors.New("a record of its journal cannot be read")
	}
	return Evidence{JID: string(fields[0]), Tag: string(fields[1]), Data: fields[2]}, nil
}
