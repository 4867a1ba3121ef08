package command

import (
	"net/http"
	"os"
	"testing"

	"github.com/saltproof/saltproof/ci"
)

func TestResultsArePrintedOnceAfterABrokenDownload(t *testing.T) {
	const whole = `{"results":[]}`
	temporary := t.TempDir()
	s := newStandIn(t, ci.Passed)
	t.Setenv("TMPDIR", temporary)
	s.instead = func(call string, w http.ResponseWriter, _ *http.Request) bool {
		if call == "GET r1/results" && s.count(call) == 1 {
			w.Header().Set("Content-Length", "1000")
			return answer(w, 200, "application/json", `{"results":[{"id":"the first, longer, try"`)
		}
		return call == "GET r1/results" && answer(w, 200, "application/json", whole)
	}
	if got := s.invoke(t.Context(), "report r1 --format json"); got.code != 0 || got.out != whole {
		t.Errorf("got %+v", got)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
