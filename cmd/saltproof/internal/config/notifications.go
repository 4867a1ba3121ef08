package config

import (
	"fmt"
	"strings"

	"github.com/saltproof/saltproof/ci/notify"
)

type slackWebhook struct {
	Name    string   `json:"name"`
	URL     string   `json:"url"`
	URLFile string   `json:"url_file"`
	Runs    []string `json:"runs"`
}

type notification struct {
	Name       string         `json:"name"`
	URL        string         `json:"url"`
	URLFile    string         `json:"url_file"`
	Runs       []string       `json:"runs"`
	Format     notify.Format  `json:"format"`
	Secret     string         `json:"secret"`
	SecretFile string         `json:"secret_file"`
	Events     []notify.Event `json:"events"`
	DryRuns    *bool          `json:"dry_runs"`
}

// notifications reads all who are notified. They share one outbox, in which a name stands for each.
func (l *loader) notifications() (webhooks []notify.Webhook, destinations []notify.Destination) {
	named := map[string]bool{}
	nameAndURL := func(name string, entry source) (url string) {
		if name == "" || named[name] {
			l.fail(`%s must be set, and differ from the others in notifications and slack_webhooks ("default" is slack_webhook_url's)`, entry.spell("name"))
		}
		if entry.get("url") == "" && entry.get("url_file") == "" {
			l.fail("%s is not set: give it or url_file", entry.spell("url"))
		}
		named[name] = true
		return l.webURL(l.secretIn("url", entry))
	}
	if url := l.webURL(l.secret("slack_webhook_url")); url != "" {
		webhooks = append(webhooks, notify.Webhook{Name: "default", URL: url})
		named["default"] = true
	}
	for i, w := range l.file.SlackWebhooks {
		entry := l.file.source(map[string]string{"url": w.URL, "url_file": w.URLFile}, fmt.Sprintf("slack_webhooks[%d].", i))
		webhooks = append(webhooks, notify.Webhook{Name: w.Name, URL: nameAndURL(w.Name, entry), Runs: w.Runs})
	}
	for i, n := range l.file.Notifications {
		place, earlierProblems := fmt.Sprintf("notifications[%d]", i), len(l.problems)
		entry := l.file.source(map[string]string{"url": n.URL, "url_file": n.URLFile, "secret": n.Secret, "secret_file": n.SecretFile}, place+".")
		d := notify.Destination{
			Name: n.Name, URL: nameAndURL(n.Name, entry), Runs: n.Runs, Format: n.Format, Events: n.Events,
			Secret: strings.TrimSpace(l.secretIn("secret", entry).text), SkipDryRuns: n.DryRuns != nil && !*n.DryRuns,
		}
		// After a file that could not be read, Check would only say that its content is missing.
		if err := d.Check(); err != nil && len(l.problems) == earlierProblems {
			l.fail("%s in %s: %w", place, l.file.path, err)
		}
		destinations = append(destinations, d)
	}
	return webhooks, destinations
}
