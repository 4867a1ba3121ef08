package checkpoint

import (
	"errors"
	"fmt"
	"strings"

	"github.com/klauspost/compress/s2"
)

// Evidence is one record of a run's journal: an event that an orchestration's verdict may rest on.
// A record with no tag stands for a gap in the events.
type Evidence struct {
	JID  string // the orchestration's
	Tag  string
	Data string // the event's data, as Salt wrote it
}

// Encode gives the stored form: the jid, the tag and the data, with a NUL after the first two, as an S2 block.
func (e Evidence) Encode() []byte {
	return s2.Encode(nil, fmt.Appendf(nil, "%s\x00%s\x00%s", e.JID, e.Tag, e.Data))
}

// DecodeEvidence reads what Encode wrote.
func DecodeEvidence(record []byte) (Evidence, error) {
	plain, err := s2.Decode(nil, record)
	fields := strings.SplitN(string(plain), "\x00", 3)
	if err != nil || len(fields) != 3 {
		return Evidence{}, errors.New("a record of its journal cannot be read")
	}
	// The trace keeps parts of the tag.
	return Evidence{JID: fields[0], Tag: strings.Clone(fields[1]), Data: fields[2]}, nil
}
