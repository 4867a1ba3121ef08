package report

import (
	"io"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/junit"
	"github.com/saltproof/saltproof/ci/report/internal/pages"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/text"
)

// FleetText writes a watched fleet by cause. With a status it lists all the minions that have it, and no others.
func FleetText(w io.Writer, minions []ci.FleetMinion, status ci.Status) error {
	return text.WriteFleet(w, minions, status)
}

// FleetJUnit writes a watched fleet as JUnit XML, with one case for each minion. A problem, unless
// nil, is why they may not be all the minions, and is a case of its own.
func FleetJUnit(w io.Writer, minions []ci.FleetMinion, problem *ci.Reason) error {
	return junit.WriteFleet(w, minions, problem)
}

// FleetSummary gathers the minions of a FleetPage: start with the zero value, and Add each.
type FleetSummary = summary.Fleet

// FleetPage is the page of a watched fleet, served at /fleet. [pages.FleetPage] documents its fields.
type FleetPage = pages.FleetPage

// Fleet writes the page of a watched fleet.
func Fleet(w io.Writer, page FleetPage) error { return pages.Fleet(w, page) }

// HistoryText writes where a minion stands, and then one line for each entry of its history.
func HistoryText(w io.Writer, h ci.History) error { return text.WriteHistory(w, h) }

// HistoryPage is one page of a minion's history, served at /fleet/ID. [pages.HistoryPage] documents its fields.
type HistoryPage = pages.HistoryPage

// History writes the page of a minion's history.
func History(w io.Writer, page HistoryPage) error { return pages.History(w, page) }
