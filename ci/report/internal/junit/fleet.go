package junit

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// maxFleetText is how much all the failures may say together. GitLab refuses a file of 30 MB, and escaping makes text longer.
const maxFleetText = 4 << 20

// WriteFleet writes a watched fleet as JUnit XML, with one case for each minion. A problem, unless
// nil, is why they may not be all the minions, and is a case of its own.
func WriteFleet(w io.Writer, minions []ci.FleetMinion, problem *ci.Reason) error {
	s := &suite{Name: "fleet", class: "saltproof.fleet", names: uniqueNames{}}
	s.setEnvironment(describe.FleetEnvironment(minions))
	if problem != nil {
		s.add("the whole fleet", 0, failureElement(problem, false, clean.Sentence(problem.Message), ""))
	}
	room := maxFleetText
	for _, m := range minions {
		if m.Status == ci.Passed {
			s.add(clean.Short(m.ID), 0, nil)
			continue
		}
		reason := describe.FleetReason(m)
		title, _ := describe.SplitReason(reason)
		var texts []string
		for _, f := range m.Failures {
			texts = append(texts, clean.Short(f.SLS)+", since "+words.Timestamp(f.Since)+":\n"+clean.Excerpt(f.Reason.Message, summary.CauseLines))
		}
		o := &outcome{XMLName: xml.Name{Local: "error"}, Message: title, Type: clean.Short(string(reason.Code)), Body: cmp.Or(strings.Join(texts, "\n\n"), title)}
		if m.Status == ci.Failed {
			o.XMLName.Local = "failure"
		}
		if room -= len(o.Message) + len(o.Body); room < 0 {
			o.Message, o.Body = o.Type, "See saltproof history."
		}
		s.add(clean.Short(m.ID), 0, o)
	}
	data, err := xml.MarshalIndent(s, "  ", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+"<testsuites>\n"+string(data)+"\n</testsuites>\n")
	}
	return err
}
