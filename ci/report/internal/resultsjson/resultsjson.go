// Package resultsjson writes a run's results as one JSON document.
package resultsjson

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
)

// Write writes every result in full, one to a line. After an error the document is left unclosed,
// so that no reader takes a part of it for the whole.
func Write(w io.Writer, run ci.Run, results ci.Results) error {
	head, err := json.Marshal(struct {
		ID     string     `json:"id"`
		Status ci.Status  `json:"status"`
		Passed bool       `json:"passed"`
		Reason *ci.Reason `json:"reason,omitempty"`

		Environment string `json:"environment,omitempty"`
	}{run.ID, run.Status, run.Passed, run.Reason, run.Environment})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s,\"results\":[\n", head[:len(head)-1])
	m, encoder, separator := summary.WithoutResults(run), json.NewEncoder(out), ""
	for r, err := range summary.EachResult(results, nil) {
		if err != nil {
			return err
		}
		r.Tolerated = m.PartOf(r).Tolerates(r)
		fmt.Fprint(out, separator)
		if err := encoder.Encode(r); err != nil {
			return fmt.Errorf("writing the result of %q: %w", r.ID, err)
		}
		separator = ","
	}
	fmt.Fprintln(out, "]}")
	return out.Flush()
}
