package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci/report"
)

func (s *Server) sendErrorPage(c echo.Context, p *problem) {
	page := explain(c, p)
	page.Frame, page.Status = s.frame(c), p.Status
	page.Links = append(page.Links, report.Link{Label: "All runs"})
	c.Response().Header().Set(echo.HeaderContentType, htmlType)
	c.Response().WriteHeader(p.Status)
	_ = report.Error(c.Response(), page) // it fails only if the client has left
}

// explain says what a problem means to a person, and where to go from there.
func explain(c echo.Context, p *problem) report.ErrorPage {
	page := func(heading, text string, links ...report.Link) report.ErrorPage {
		// Only a request about a run has a way to that run.
		return report.ErrorPage{Heading: heading, Text: text, Links: slices.DeleteFunc(links, func(l report.Link) bool { return l.Address == "" })}
	}
	signIn, run := report.Link{Label: "Sign in", Address: signInAddress(c)}, report.Link{Label: "Open the run", Address: runAddress(c)}
	if identity(c).Via == auth.ViaLink {
		run.Address += "?" + url.Values{"sig": {c.QueryParam("sig")}}.Encode()
	}
	isForm, detail := c.Request().Method == http.MethodPost, asSentence(p)
	switch {
	case p.note == noteBadLink:
		return page("This link has expired or is incomplete",
			"A run's link works for 14 days, and only if all of it was copied. Copy it again, or sign in to see the run.", signIn)
	case p.note == noteNoSession && isForm:
		return page("Your session has ended", "Nothing was approved or turned down. Sign in, and answer on the run's page again.", signIn)
	case p.note == noteNoSession:
		return page("Sign in to get this", "It needs a caller's token, or the run's signed link.", signIn)
	case p.note == noteBadForm:
		return page("This form is out of date",
			"Nothing was approved or turned down. The form has expired, or was made for another caller. Open the run for a new one.", run)
	case p.Code == "not_awaiting_approval":
		return page("The run is not waiting for this approval", "It has gone on or has been canceled since its page was drawn. Open it to see where it stands.", run)
	case p.Code == "unfinished":
		return page("The run has not finished", "Its reports are made when it ends. Its page follows it until then.", run)
	case p.Code == "not_found" && c.Param("id") != "":
		return page("There is no such run",
			"The address may be cut off, or the run may have been deleted with age, or it may belong to a caller whose runs you cannot see.",
			searchLink(c), report.Link{Label: "Sign in as another caller", Address: signIn.Address})
	case p.Status == http.StatusMethodNotAllowed:
		return page("This address cannot be used that way", "Nothing was changed. Use the links and buttons on the pages.", run)
	case p.Code == "no_route":
		return page("There is no such page", "The address may be mistyped or cut off.")
	case p.Status >= http.StatusInternalServerError && isForm:
		return page("The service could not answer", detail+" Your answer may have counted all the same.", run)
	case p.Status >= http.StatusInternalServerError:
		return page("The service could not answer", detail, report.Link{Label: "Try again", Address: currentAddress(c)})
	case p.Status == http.StatusNotFound:
		return page("Nothing was found", detail)
	case p.Status == http.StatusForbidden, p.Status == http.StatusUnauthorized:
		return page("This is not allowed", detail, run, signIn)
	}
	return page("The request cannot be used", detail, run)
}

// searchLink offers to look for a run whose id is cut off. Its address is empty for a whole id.
func searchLink(c echo.Context) report.Link {
	start := c.Param("id")
	if runAddress(c) != "" || strings.Trim(start, "0123456789abcdef-") != "" {
		return report.Link{}
	}
	return report.Link{Label: "Search for this part of an id", Address: "?search=" + start}
}

func asSentence(p *problem) string {
	detail := strings.TrimSuffix(p.Detail, ".") + "."
	if p.Code == "invalid" && p.Field != "" { // it begins with the field's name, whose case matters
		return "In the address, " + strings.Replace(detail, ": ", " ", 1)
	}
	first := []rune(detail)
	return strings.ToUpper(string(first[0])) + string(first[1:])
}
