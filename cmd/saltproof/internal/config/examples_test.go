package config

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci/notify"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../../..", path))
	must(t, err)
	return string(data)
}

func TestTheManualsExampleLoads(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(read(t, "docs/configuration.md"))[1]
	s, err := load(t, ServiceFlags{}, texts{"SALT_URL": "", "SALT_USERNAME": "", "SALT_PASSWORD": "", "TOKEN": ""},
		texts{"config.yaml": example, "salt-password": "pw\n", "slack-web": "https://hooks.test/web\n"})
	must(t, err)
	_, err = auth.New(auth.Config{Callers: s.Callers, Key: []byte("key")})
	must(t, err)
	if len(s.Callers) != 2 || !s.Callers[1].Allow.DryRunOnly || s.Salt.Password != "pw" ||
		s.Notifications[0].URL != "https://hooks.test/web" || s.Notifications[0].Runs[0] != "deploy-web*" ||
		!s.MaskPatterns[0].MatchString("glpat-0123456789abcdefghij") {
		t.Errorf("got %+v", s)
	}
}

func TestTheManualsHookLoads(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(read(t, "docs/push-hooks.md"))[1]
	s, err := load(t, ServiceFlags{}, nil, texts{"config.yaml": example, "hook-secret": "hush\r\n", "forge-token": "token\n"})
	must(t, err)
	authority, err := auth.New(auth.Config{Callers: s.Callers, Key: []byte("key")})
	must(t, err)
	hook := s.Hooks[0]
	id, err := authority.ForHook(hook.Caller)
	must(t, err)
	if must(t, id.MaySubmit(hook.Request)); hook.Secret != "hush" || hook.Repository == nil || s.Statuses[0].Hook != hook.Name {
		t.Errorf("got %+v", hook)
	}
}

func TestTheManualsNotificationsLoad(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(read(t, "docs/notifications.md"))[1]
	secret := "whsec_" + strings.Repeat("A", 32)
	s, err := load(t, ServiceFlags{}, texts{"SLACK_WEBHOOK_URL": "https://hooks.test/all"}, texts{
		"config.yaml": example + "slack_webhooks: [{name: db, url_file: slack-web, runs: [db]}]",
		"slack-web":   "https://hooks.test/web\n", "teams-leads": "https://hooks.test/leads\n", "audit-secret": secret + "\n",
	})
	must(t, err)
	if diff := cmp.Diff([]any{
		[]notify.Webhook{{Name: "default", URL: "https://hooks.test/all"}, {Name: "db", URL: "https://hooks.test/web", Runs: []string{"db"}}},
		[]notify.Destination{
			{Name: "web-team", URL: "https://hooks.test/web", Runs: []string{"deploy-web*", "shop/*"}, SkipDryRuns: true},
			{Name: "leads", URL: "https://hooks.test/leads", Format: notify.Teams, Events: []notify.Event{notify.Approval}},
			{Name: "audit", URL: "https://audit.example.com/saltproof", Format: notify.JSON, Secret: secret, Events: []notify.Event{notify.Failed, notify.Passed}},
		},
	}, []any{s.Webhooks, s.Notifications}); diff != "" {
		t.Error(diff)
	}
}

func TestTheManualNamesEverySetting(t *testing.T) {
	manual := read(t, "docs/configuration.md")
	settings := valuesOf(ServiceFlags{})
	maps.Copy(settings, valuesOf(ClientFlags{}))
	delete(settings, "config")
	for key := range settings {
		secret, isFile := strings.CutSuffix(key, "_file")
		if _, isFileForm := settings[secret]; isFile && isFileForm {
			key = secret
		}
		if !strings.Contains(manual, "`"+key+"`") {
			t.Errorf("docs/configuration.md does not name %s", key)
		}
	}
}

func TestThePackagesConfigurationLoads(t *testing.T) {
	shipped := strings.ReplaceAll(read(t, "packaging/saltproof.yaml"), "/etc/saltproof/", "")
	uncommented := regexp.MustCompile(`(?m)^#(\w|  +[-\w]+[: ] ?\S)`).ReplaceAllStringFunc(shipped, func(line string) string { return line[1:] })
	for callers, text := range []string{shipped, uncommented} {
		s, err := load(t, ServiceFlags{}, texts{"SALT_URL": "", "SALT_USERNAME": "", "SALT_PASSWORD": "", "TOKEN": ""},
			texts{"config.yaml": text, "salt-password": "pw\n", "token": "t\n", "slack-webhook": "https://hooks.test/all\n", "teams-webhook": "https://hooks.test/leads\n"})
		must(t, err)
		_, err = auth.New(auth.Config{Token: s.Token, Callers: s.Callers, Key: []byte("key")})
		if err != nil || s.Token != "t" || len(s.Callers) != callers || len(s.Notifications) != callers {
			t.Errorf("got %+v, %v", s, err)
		}
	}
}
