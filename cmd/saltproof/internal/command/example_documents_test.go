package command

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
	"github.com/saltproof/saltproof/ci/notify"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/e2e/manual"
)

var (
	requestKeys = []string{"kind", "target", "sls", "function", "jid"}
	// foreignKeys mark the documents that saltproof does not read. Any other one is taken for a request or a
	// configuration, so that a misspelt key hides no example.
	foreignKeys = []string{
		"status", "msg", "timestamp", // an answer, a line of the log, a notification
		"rest_cherrypy", "netapi_enable_clients", "external_auth", // Salt's configuration
		"include", "variables", "jobs", "runs", ".saltproof", // pipelines
		"groups", "contents", // Prometheus, nfpm
	}
	// quotedRequest is in a sentence, or on curl's command line.
	quotedRequest = regexp.MustCompile("[`'](\\{\"(?:kind|target)\": [^`']*\\})[`']")
	fileSetting   = regexp.MustCompile(`\b(\w+_file): *[^\s,}]+`)
)

func documentsIn(name, text string) (documents []string) {
	if slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) {
		documents = append(documents, text)
	}
	_, blocks := manual.Split(text)
	for _, block := range blocks {
		if slices.Contains([]string{"yaml", "yml", "json"}, block.Language) {
			documents = append(documents, block.Text)
		}
	}
	for _, found := range quotedRequest.FindAllStringSubmatch(text, -1) {
		documents = append(documents, found[1])
	}
	return documents
}

func TestEveryExampleRequestAndConfigurationIsAccepted(t *testing.T) {
	t.Chdir(t.TempDir())
	requests, configurations := 0, 0
	for name, text := range manual.Files(t) {
		for _, example := range documentsIn(name, text) {
			var top map[string]yaml.Node
			err := yaml.Unmarshal([]byte(example), &top)
			has := func(key string) bool { _, found := top[key]; return found }
			switch {
			case err != nil, slices.ContainsFunc(foreignKeys, has):
			case slices.ContainsFunc(requestKeys, has):
				requests++
				err = parseExampleRequest(example)
			default:
				configurations++
				err = loadExampleConfiguration(t, example)
			}
			if err != nil {
				t.Errorf("%s: %v\n%s\nIf saltproof is not meant to read this, add one of its keys to foreignKeys.", name, err, example)
			}
		}
	}
	if t.Logf("%d requests, %d configurations", requests, configurations); requests < 15 || configurations < 5 {
		t.Errorf("found only %d requests and %d configurations", requests, configurations)
	}
}

func parseExampleRequest(example string) error {
	text, err := document.JSON([]byte(example))
	if err == nil {
		_, err = ci.ParseRequest(text)
	}
	return err
}

// loadExampleConfiguration makes the checks of the service's start, with a stand-in for each file that the example names.
func loadExampleConfiguration(t *testing.T, example string) error {
	save(t, "config.yaml", []byte(fileSetting.ReplaceAllStringFunc(example, func(setting string) string {
		key, _, _ := strings.Cut(setting, ":")
		content := "whsec_" + strings.Repeat("A", 32) // it fits every secret
		if strings.HasSuffix(key, "url_file") {
			content = "https://hooks.test/a"
		}
		save(t, key, []byte(content))
		return key + ": " + key
	})))
	s, err := config.ServiceFlags{SaltFlags: config.SaltFlags{Config: "config.yaml"}}.Load(func(name string) string {
		// A variable would hide the example's own value.
		if key := strings.ToLower(strings.TrimPrefix(name, "SALTPROOF_")); regexp.MustCompile(`(?m)^` + key + `(_file)?:`).MatchString(example) {
			return ""
		}
		return map[string]string{"SALTPROOF_SALT_URL": "https://salt.test", "SALTPROOF_SALT_USERNAME": "ci", "SALTPROOF_SALT_PASSWORD": "pw", "SALTPROOF_TOKEN": "t"}[name]
	})
	if err != nil {
		return err
	}
	authority, err := auth.New(auth.Config{Token: s.Token, Callers: s.Callers, Key: []byte("key")})
	if err != nil {
		return err
	}
	_, problems := notify.New(notify.Config{Webhooks: s.Webhooks, Destinations: s.Notifications})
	for _, hook := range s.Hooks {
		id, err := authority.ForHook(hook.Caller)
		if err == nil {
			err = id.MaySubmit(hook.Request)
		}
		problems = errors.Join(problems, err)
	}
	return problems
}
