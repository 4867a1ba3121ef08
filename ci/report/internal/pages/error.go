package pages

import "io"

// ErrorPage tells a person why a request was refused, and what to do next.
type ErrorPage struct {
	Frame         Frame
	Status        int
	Heading, Text string
	Links         []Link // the first is the likeliest way on
}

// Error writes the page.
func Error(w io.Writer, page ErrorPage) error {
	return render(w, "error.html", struct {
		layoutData
		ErrorPage
	}{page.Frame.titled(page.Heading, "./"), page})
}
