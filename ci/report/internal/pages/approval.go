package pages

import (
	"net/url"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
)

// approvalView is the approval for which a run is waiting, as the page's reader may act on it.
type approvalView struct {
	ci.Approval
	Fields            []describe.RequestField
	MaskedWarning     string
	Reader, FormToken string
	SignIn            string // the page's address without its signature, if it was opened by one
}

// FailedSoFar gives the minions whose failure was tolerated, or the run would not be waiting. They are a reason to turn it down.
func (p *runPage) FailedSoFar() []string {
	return p.Main.MinionsWhere(summary.IsFailure)
}

// approvalViewOf gives nil unless the run is waiting for an approval.
func approvalViewOf(run ci.Run, options RunOptions) *approvalView {
	awaited, waits := run.Awaited()
	if !waits || run.Status.Finished() { // a client that gives up ends its copy of the run as an error
		return nil
	}
	view := &approvalView{
		Approval: awaited, Fields: describe.RequestFields(run.Request), MaskedWarning: describe.MaskedWarning(run.Request),
		Reader: options.Reader, FormToken: options.FormToken,
	}
	if options.Query != "" {
		view.SignIn = "./" + url.PathEscape(run.ID)
	}
	return view
}
