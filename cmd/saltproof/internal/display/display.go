// Package display shows a run's progress and report, on a terminal or in a CI log.
package display

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

const (
	foldAfter = 30 // lines that GitLab shows before the rest is folded
	lastLines = 30 // a report has its cause within these, so they are never folded
)

// Display is safe for use by several goroutines.
type Display struct {
	mu          sync.Mutex
	report, log stream
	gitlab      bool
	progress
	states
}

type stream struct {
	io.Writer
	width  int // of a terminal; zero for anything else
	colour bool
	height func() int // of a terminal that can move its cursor; nil for anything else
}

// New makes a display that writes the report to out and all else to log.
func New(out, log io.Writer, getenv func(string) string) *Display {
	d := &Display{gitlab: getenv("GITLAB_CI") != ""}
	if d.gitlab {
		// GitLab reads the two streams apart, so the report could land inside the progress fold.
		log = out
	}
	d.report, d.log = newStream(out, getenv), newStream(log, getenv)
	d.started, d.lastLine, d.working = time.Now(), time.Now(), map[string]*minionState{}
	return d
}

func newStream(w io.Writer, getenv func(string) string) stream {
	s := stream{Writer: w}
	colouredLog := getenv("GITLAB_CI") != "" || getenv("GITHUB_ACTIONS") != ""
	if f, ok := w.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			colouredLog = false // the job sends its output to a file
		}
		if getenv("TERM") != "dumb" && getenv("CI") == "" {
			s.width, _, _ = term.GetSize(int(f.Fd()))
		}
		if s.width > 0 && getenv("TERM") != "" {
			s.height = func() int {
				_, height, _ := term.GetSize(int(f.Fd()))
				return height
			}
		}
	}
	colouredTerminal := s.height != nil
	s.colour = (colouredLog || colouredTerminal) && getenv("NO_COLOR") == ""
	return s
}

// Say writes a line of the client's own, never inside a fold.
func (d *Display) Say(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.endProgress()
	fmt.Fprintln(d.log, Plain(fmt.Sprintf(format, args...)))
}

// Report writes a text report. In GitLab the middle of a long one is folded.
func (d *Display) Report(text string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.endProgress()
	if d.lines > 0 {
		fmt.Fprintln(d.log)
	}
	const head = 2
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	fold := d.gitlab && len(lines) > foldAfter+lastLines
	var out strings.Builder
	for i, line := range lines {
		if fold && i == head {
			out.WriteString(foldStart("saltproof_report", "Details"))
		}
		if fold && i == len(lines)-lastLines {
			out.WriteString(foldEnd("saltproof_report"))
		}
		end := strings.IndexAny(line+" ", " :")
		out.WriteString(d.report.colourVerdict(line[:end]) + line[end:] + "\n")
	}
	_, err := io.WriteString(d.report, out.String())
	return err
}

func foldStart(name, heading string) string {
	return fmt.Sprintf("\x1b[0Ksection_start:%d:%s[collapsed=true]\r\x1b[0K%s\n", time.Now().Unix(), name, heading)
}

func foldEnd(name string) string {
	return fmt.Sprintf("\x1b[0Ksection_end:%d:%s\r\x1b[0K\n", time.Now().Unix(), name)
}

// colourVerdict colours a word that is a verdict.
func (s stream) colourVerdict(word string) string {
	var colour ansi.BasicColor
	switch word {
	case "PASSED", "ok":
		colour = ansi.Green
	case "FAILED", "ERROR", "SILENT", "CAUSE", "UNVERIFIED":
		colour = ansi.Red
	case "CANCELED", "WARNING", "TOLERATED", "ALLOWED":
		colour = ansi.Yellow
	}
	if !s.colour || colour == 0 {
		return word
	}
	return ansi.Style{}.Bold().ForegroundColor(colour).Styled(word)
}

var logCommands = strings.NewReplacer("section_start:", "section_start :", "section_end:", "section_end :", "##[", "## [", "##vso[", "## vso[")

// Plain makes one line of others' text, which neither a terminal nor a CI system reads as a command.
func Plain(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, ansi.Strip(text))
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", ": :", 1)
	}
	return logCommands.Replace(text)
}
