package junit

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

type suite struct {
	XMLName  xml.Name `xml:"testsuite"`
	Name     string   `xml:"name,attr"`
	Hostname string   `xml:"hostname,attr,omitempty"`
	Tests    int      `xml:"tests,attr"`
	Failures int      `xml:"failures,attr"`
	Errors   int      `xml:"errors,attr"`
	Skipped  int      `xml:"skipped,attr"`
	Time     string   `xml:"time,attr"`

	Properties *properties `xml:"properties"`

	Cases  []testCase `xml:"testcase"`
	Output string     `xml:"system-out,omitempty"`

	class string
	names uniqueNames
	ms    float64
}

type properties struct {
	Property struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
	} `xml:"property"`
}

type testCase struct {
	Class   string `xml:"classname,attr"`
	Name    string `xml:"name,attr"`
	Time    string `xml:"time,attr"`
	Outcome *outcome
}

// outcome is a case's failure, error or skipped element.
type outcome struct {
	XMLName xml.Name
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Body    string `xml:",chardata"`
}

func (s *suite) add(name string, ms float64, o *outcome) {
	s.Cases = append(s.Cases, testCase{s.class, s.names.of(name), seconds(ms), o})
	s.Tests++
	s.ms += ms
	s.Time = seconds(s.ms)
	switch {
	case o == nil:
	case o.XMLName.Local == "failure":
		s.Failures++
	case o.XMLName.Local == "error":
		s.Errors++
	default:
		s.Skipped++
	}
}

func (s *suite) red() bool { return s.Failures+s.Errors > 0 }

// setEnvironment leaves every name alone, since CI systems track history by them. Programs read
// the property, and Jenkins shows the output.
func (s *suite) setEnvironment(environment string) {
	if environment == "" {
		return
	}
	s.Properties = &properties{}
	s.Properties.Property.Name, s.Properties.Property.Value = "environment", clean.Short(environment)
	s.Output = "Environment: " + clean.Short(environment)
}

func seconds(ms float64) string { return fmt.Sprintf("%.3f", max(0, ms)/1000) }

// className joins names with dots. Jenkins splits there, so the names' own dots are replaced.
func className(names ...string) string {
	names = words.NonEmpty(names)
	for i, name := range names {
		names[i] = strings.ReplaceAll(clean.Short(name), ".", "_")
	}
	return strings.Join(names, ".")
}

// uniqueNames numbers repeated names, which GitLab would collapse into one case.
type uniqueNames map[string]int

func (u uniqueNames) of(name string) string {
	for u[name]++; u[name] > 1; u[name]++ {
		name = fmt.Sprintf("%s #%d", name, u[name])
	}
	return name
}
