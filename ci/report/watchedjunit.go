package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// fleetJUnitText is how much all the failures may say together. GitLab refuses a file of 30 MB, and escaping makes text longer.
const fleetJUnitText = 4 << 20

// FleetJUnit writes a watched fleet as JUnit XML, with one case for each minion. A problem, unless
// nil, is why they may not be all the minions, and is a case of its own.
func FleetJUnit(w io.Writer, minions []ci.FleetMinion, problem *ci.Reason) error {
	s := &suite{Name: "fleet", class: "saltproof.fleet", names: unique{}}
	s.setEnvironment(environmentOf(minions))
	if problem != nil {
		s.add("the whole fleet", 0, failureElement(problem, false, sentence(problem.Message), ""))
	}
	room := fleetJUnitText
	for _, m := range minions {
		if m.Status == ci.Passed {
			s.add(short(m.ID), 0, nil)
			continue
		}
		reason := fleetReason(m)
		title, _ := reasonText(reason)
		var texts []string
		for _, f := range m.Failures {
			texts = append(texts, short(f.SLS)+", since "+moment(f.Since)+":\n"+excerpt(f.Reason.Message, causeLines))
		}
		o := &outcome{XMLName: xml.Name{Local: "error"}, Message: title, Type: short(string(reason.Code)), Body: cmp.Or(strings.Join(texts, "\n\n"), title)}
		if m.Status == ci.Failed {
			o.XMLName.Local = "failure"
		}
		if room -= len(o.Message) + len(o.Body); room < 0 {
			o.Message, o.Body = o.Type, "See saltproof history."
		}
		s.add(short(m.ID), 0, o)
	}
	data, err := xml.MarshalIndent(s, "  ", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+"<testsuites>\n"+string(data)+"\n</testsuites>\n")
	}
	return err
}
