package display

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/saltproof/saltproof/ci"
)

const (
	// A log gets a line for a minion once in this time, or in pausePerMinion for each minion if that is longer.
	statePause     = 10 * time.Second
	pausePerMinion = 2 * time.Second
	// maxStateLines keeps the other half of a log's lines for results.
	maxStateLines = maxLines / 2
)

// states is how far each working minion has got.
type states struct {
	working map[string]*minionState
	rows    int // on the screen, above the bar
}

type minionState struct {
	text, logged string
	loggedAt     time.Time
}

// noteState takes in every event, since a result or a stage ends what was shown.
func (d *Display) noteState(e ci.Event) {
	switch {
	case e.Type == "minion":
		delete(d.working, e.Name)
	case e.Type != "state":
		clear(d.working)
	case d.working[e.Name] != nil:
		d.working[e.Name].text = Plain(e.Message)
	case len(d.working) < smallFleet:
		d.working[e.Name] = &minionState{text: Plain(e.Message)}
	}
}

// logStates gives a line to each minion that has moved on, and has had none lately.
func (d *Display) logStates() {
	pause := max(statePause, time.Duration(len(d.working))*pausePerMinion)
	for _, id := range slices.Sorted(maps.Keys(d.working)) {
		if m := d.working[id]; d.log.height == nil && m.text != m.logged && time.Since(m.loggedAt) >= pause && d.lines < maxStateLines {
			m.logged, m.loggedAt = m.text, time.Now()
			d.line(d.describe(ci.Event{Name: id, Status: ci.Running, Message: m.text}))
		}
	}
}

// drawStates replaces the rows on a terminal. They must fit it, or the cursor could not go back to the first.
func (d *Display) drawStates() {
	if d.log.height == nil || len(d.working) == 0 && d.rows == 0 {
		return
	}
	ids, room := slices.Sorted(maps.Keys(d.working)), max(2, d.log.height()-3)
	var more []string
	if len(ids) > room {
		ids, more = ids[:room-1], []string{fmt.Sprintf("and %d more", len(ids)-room+1)}
	}
	var widest int
	for _, id := range ids {
		widest = max(widest, len(Plain(id)))
	}
	var rows []string
	for _, id := range ids {
		rows = append(rows, fmt.Sprintf("%-*s  %s", widest, Plain(id), d.working[id].text))
	}
	var out strings.Builder
	out.WriteString(d.eraseStates())
	for _, row := range append(rows, more...) {
		out.WriteString(ansi.Truncate("        "+row, d.log.width-1, "") + "\n")
		d.rows++
	}
	fmt.Fprint(d.log, out.String())
}

// eraseStates gives the codes that erase the rows and the bar.
func (d *Display) eraseStates() string {
	codes := "\r"
	if d.rows > 0 {
		codes += ansi.CursorUp(d.rows)
	}
	d.rows, d.bar = 0, 0
	return codes + ansi.EraseScreenBelow
}
