package display

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/saltproof/saltproof/ci"
)

const (
	heartbeat  = 30 * time.Second // the longest that a CI log gets no line
	smallFleet = 50               // in a larger one, a passing minion gets no line
	barWidth   = 24
	// GitLab drops whatever follows 4 MiB of log, and that would be the report.
	maxLines     = 2000
	maxLineWidth = 200
)

type progress struct {
	started, lastLine time.Time
	done, total       int
	lines             int
	folds             int
	folded            bool
	approval          string // what the run is waiting for, if that is an approval
	advice            string // to follow the first "still waiting"
	bar               int    // width of the bar that is on the screen
}

var statusWords = map[ci.Status]string{
	ci.Passed: "ok", ci.Failed: "FAILED", ci.Error: "ERROR", ci.Canceled: "CANCELED",
	ci.NoReturn: "SILENT", ci.NotRun: "not run", ci.Unverified: "UNVERIFIED",
}

// Event shows one step of a run's progress.
func (d *Display) Event(e ci.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.noteState(e)
	if e.Type == "state" { // the next Tick shows it
		return
	}
	before := d.done
	if e.Total > 0 {
		d.done, d.total = e.Done, e.Total
	}
	d.approval = ""
	if e.Kind == ci.StageApproval && e.Status == ci.Pending {
		d.approval = Plain(e.Name + " " + e.Message)
	}
	switch {
	case d.approval != "": // shown even past maxLines, and never shortened: it holds the command that approves
		d.line("WAITING  " + d.approval)
	case e.Type == "run" && e.Status.Finished(), d.lines >= maxLines: // the report says it
	case e.Type == "minion" && e.Status == ci.Passed && e.Total > smallFleet:
		nextTenth := 10*d.done/d.total > 10*before/d.total
		if d.log.width == 0 && nextTenth {
			d.line(d.tally())
		}
	default:
		d.line(d.describe(e))
	}
	d.drawBar()
}

func (d *Display) describe(e ci.Event) string {
	word := Plain(cmp.Or(statusWords[e.Status], string(e.Status)))
	subject := e.Name
	if e.Type == "step" {
		subject = "step " + subject
	}
	if e.Type == "minion" && e.Total > 0 {
		subject += fmt.Sprintf(" (%d/%d)", e.Done, e.Total)
	}
	message, _, _ := strings.Cut(e.Message, "\n")
	text := ansi.Truncate(Plain(strings.TrimSpace(subject+"  "+message)), maxLineWidth, "...")
	return strings.TrimRight(d.log.colourVerdict(word)+strings.Repeat(" ", max(1, 9-len(word)))+text, " ")
}

// Tick redraws the bar, or prints a line if a CI log has been silent for long. Call it every second or so.
func (d *Display) Tick() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.logStates()
	if d.log.width == 0 && time.Since(d.lastLine) >= heartbeat {
		d.line(strings.TrimSuffix("still waiting; "+cmp.Or(d.approval, d.tally()), "; "))
		if d.advice != "" {
			d.line(d.advice)
			d.advice = ""
		}
	}
	d.drawBar()
}

// AdviseIfSlow has a CI log show a line once, if the run turns out to be slow.
func (d *Display) AdviseIfSlow(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.advice = text
}

// IsTerminal reports whether progress goes to a terminal, and not to a file or a CI log.
func (d *Display) IsTerminal() bool { return d.log.width > 0 }

func (d *Display) tally() string {
	if d.total == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d minions done", d.done, d.total)
}

func (d *Display) clock() string {
	seconds := int(time.Since(d.started).Seconds())
	return fmt.Sprintf("%3d:%02d", seconds/60, seconds%60)
}

func (d *Display) foldName() string { return fmt.Sprintf("saltproof_progress_%d", d.folds) }

func (d *Display) line(text string) {
	d.eraseBar()
	if d.gitlab && !d.folded && d.lines >= foldAfter {
		d.folded, d.folds = true, d.folds+1
		fmt.Fprint(d.log, foldStart(d.foldName(), "More progress"))
	}
	fmt.Fprintf(d.log, "%s  %s\n", d.clock(), text)
	d.lines, d.lastLine = d.lines+1, time.Now()
}

func (d *Display) drawBar() {
	if d.log.width == 0 {
		return
	}
	d.drawStates()
	filled := min(barWidth, max(0, barWidth*d.done/max(1, d.total)))
	bar := fmt.Sprintf("%s  [%-*s] %s", d.clock(), barWidth, strings.Repeat("=", filled), d.tally())
	bar = ansi.Truncate(bar, d.log.width-1, "")
	fmt.Fprintf(d.log, "\r%-*s", d.bar, bar)
	d.bar = len(bar)
}

func (d *Display) eraseBar() {
	if d.rows > 0 {
		fmt.Fprint(d.log, d.eraseStates())
	}
	if d.bar > 0 {
		fmt.Fprintf(d.log, "\r%*s\r", d.bar, "")
		d.bar = 0
	}
}

// endProgress erases the bar and closes the fold, before text that is not progress.
func (d *Display) endProgress() {
	d.eraseBar()
	if d.folded {
		fmt.Fprint(d.log, foldEnd(d.foldName()))
		d.folded = false
	}
}
