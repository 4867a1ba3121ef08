package pages

import "cmp"

// Frame is what a served page's header bar depends on. Readers with the same one may share a page.
type Frame struct {
	// Home leads from the page to the service's root, and ends in a slash. It is relative, like every
	// link, so that the service may sit under a proxy's path. If empty, the page is at its usual address.
	Home    string
	SignOut bool // the reader has a session
	Fleet   bool // the service has a page of the fleet

	Environment string // the service's label, such as "production"
}

// layoutData is what every page's layout needs.
type layoutData struct {
	Title      string
	Home       string
	SignOut    bool
	Fleet      bool
	Standalone bool // a file with no service behind it

	EnvironmentLabel string // not Environment, which a page's embedded minion has too
}

func (f Frame) titled(title, usualHome string) layoutData {
	return layoutData{Title: title, Home: cmp.Or(f.Home, usualHome), SignOut: f.SignOut, Fleet: f.Fleet, EnvironmentLabel: f.Environment}
}

// Link leads to an address under the service's root.
type Link struct{ Label, Address string }
