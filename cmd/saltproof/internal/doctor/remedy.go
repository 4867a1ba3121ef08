package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/saltproof/saltproof/saltclient"
)

// remedy is what the master's configuration lacks.
type remedy struct {
	clients, events, jobCache bool
	grants                    []need
}

func (r remedy) configuration(config saltclient.Config) string {
	var text, runners strings.Builder
	if r.clients {
		fmt.Fprintf(&text, "netapi_enable_clients:\n  - %s\n", strings.Join(clients, "\n  - "))
	}
	if len(r.grants) > 0 || r.events {
		fmt.Fprintf(&text, "external_auth:\n  %s:\n    %s:\n", yamlKey(config.Eauth), yamlKey(config.Username))
	}
	for _, n := range r.grants {
		if n.runner {
			fmt.Fprintf(&runners, "          - %s\n", cmp.Or(n.grant, n.function))
		} else {
			fmt.Fprintf(&text, "      - %s\n", n)
		}
	}
	if r.events {
		text.WriteString("      - '@events'\n")
	}
	if runners.Len() > 0 {
		text.WriteString("      - '@runner':\n" + runners.String())
	}
	if r.jobCache {
		text.WriteString("job_cache: true\n")
	}
	return text.String()
}

var plainKey = regexp.MustCompile(`^[a-zA-Z][\w.-]*$`)

func yamlKey(name string) string {
	if plainKey.MatchString(name) {
		return name
	}
	quoted, _ := json.Marshal(name) // a string always encodes
	return string(quoted)
}
