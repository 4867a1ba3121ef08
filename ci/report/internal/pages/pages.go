// Package pages fills in the templates of templates/pages.
//
// A file with the name of a template prepares that template's data, and signin.go that of login.html.
// An exported method of an unexported type is there for a template to call.
package pages

import (
	"bufio"
	"cmp"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
	"github.com/saltproof/saltproof/templates"
)

var parsedTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":        func() template.CSS { return template.CSS(asset("style.css")) },
		"script":       func(name string) template.JS { return template.JS(asset(name)) },
		"filePolicy":   filePolicy,
		"capital":      words.Capital,
		"conclusion":   describe.Conclusion,
		"duration":     words.Duration,
		"groupHeading": summary.GroupHeading,
		"meter":        meter,
		"plural":       words.Plural,
		"sentence":     clean.Sentence,
		"short":        clean.Short,
		"statusClass":  statusClass,
		"statusWord":   describe.StatusWord,
		"timestamp":    words.Timestamp,
		"title":        describe.Title,
		"took":         describe.Took,
		"states":       func(ids []string) string { return words.List(ids, 4*summary.ShownStates, ", ", clean.Short) },
		"isWeb":        func(s string) bool { return strings.HasPrefix(s, "https://") || strings.HasPrefix(s, "http://") },
	}).ParseFS(templates.Pages, "pages/*.html"))
})

func render(w io.Writer, name string, data any) error {
	out := bufio.NewWriter(w)
	return cmp.Or(parsedTemplates().ExecuteTemplate(out, name, data), out.Flush())
}

func asset(name string) string {
	data, err := templates.Pages.ReadFile("pages/" + name)
	if err != nil {
		panic(err) // it is embedded
	}
	// A browser hashes the text with its line ends normalised, whatever a checkout made of them.
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}
