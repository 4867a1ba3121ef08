package pages

import "io"

// SignInPage is the form served at /login.
type SignInPage struct {
	Frame   Frame
	Problem string // what was wrong with the last try, if anything
	Next    string // where the reader was going, from the service's root
}

// SignIn writes the form.
func SignIn(w io.Writer, page SignInPage) error {
	return render(w, "login.html", struct {
		layoutData
		SignInPage
	}{page.Frame.titled("Sign in", "./"), page})
}
