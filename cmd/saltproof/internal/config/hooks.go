package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/api"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/forge"
	"github.com/saltproof/saltproof/ci/notify"
)

// hook is a push hook as the file has it.
type hook struct {
	Name           string          `json:"name"`
	Forge          forge.Kind      `json:"forge"`
	Secret         string          `json:"secret"`
	SecretFile     string          `json:"secret_file"`
	Project        string          `json:"project"`
	Branch         string          `json:"branch"`
	Caller         string          `json:"caller"`
	Request        json.RawMessage `json:"request"`
	ForgeURL       string          `json:"forge_url"`
	ForgeToken     string          `json:"forge_token"`
	ForgeTokenFile string          `json:"forge_token_file"`
	StatesDir      string          `json:"states_dir"`
}

var hookName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

func (l *loader) hooks() (hooks []api.Hook, statuses []notify.CommitStatuses) {
	for i, h := range l.file.Hooks {
		entry := l.file.source(map[string]string{
			"secret": h.Secret, "secret_file": h.SecretFile, "forge_token": h.ForgeToken, "forge_token_file": h.ForgeTokenFile,
		}, fmt.Sprintf("hooks[%d].", i))
		check := func(key string, holds bool, otherwise string) {
			if !holds {
				l.fail("%s %s", entry.spell(key), otherwise)
			}
		}
		taken := slices.ContainsFunc(hooks, func(other api.Hook) bool { return other.Name == h.Name })
		check("name", hookName.MatchString(h.Name) && !taken, "must be 1 to 64 letters, digits, dots, dashes or underscores, and differ from the others")
		check("forge", h.Forge.Check() == nil, "must be gitlab, github or gitea")
		check("secret", cmp.Or(h.Secret, h.SecretFile) != "", "is not set: give it or secret_file")
		check("project", strings.Contains(h.Project, "/"), "must be like owner/name")
		check("branch", h.Branch != "" && !strings.HasPrefix(h.Branch, "refs/") && !strings.ContainsAny(h.Branch, "*?[ "), "must be the name of one branch, such as main")
		check("caller", h.Caller != "", "is not set: name the caller whose allow rules bind the request")
		check("forge_url", (h.ForgeURL == "") == (cmp.Or(h.ForgeToken, h.ForgeTokenFile) == ""), "and forge_token or forge_token_file go together; set both or neither")
		check("states_dir", fs.ValidPath(path.Clean(h.StatesDir)), "must be a folder from the top of the repository, such as salt")
		check("states_dir", h.StatesDir == "" || h.ForgeURL != "", "has no effect without forge_url and a token")

		loaded := api.Hook{
			Name: h.Name, Forge: h.Forge, Secret: l.secretIn("secret", entry).text, Project: h.Project, Branch: h.Branch, Caller: h.Caller, StatesDir: h.StatesDir,
		}
		var err error
		if loaded.Request, err = h.request(); err != nil {
			l.fail("%s: %w", entry.spell("request"), err)
		}
		if token := l.secretIn("forge_token", entry).text; token != "" && h.ForgeURL != "" {
			project, err := forge.Open(forge.Config{Kind: h.Forge, URL: h.ForgeURL, Project: h.Project, Token: token})
			if err != nil {
				l.fail("%s: %w", entry.spell("forge_url"), err)
			}
			loaded.Repository = project
			statuses = append(statuses, notify.CommitStatuses{Hook: h.Name, Branch: h.Branch, Project: project})
		}
		hooks = append(hooks, loaded)
	}
	return hooks, statuses
}

func (h hook) request() (ci.Request, error) {
	if h.Request == nil {
		return ci.Request{}, errors.New("is not set: give the request that a push starts")
	}
	req, err := ci.ParseRequest(h.Request)
	_, setsPillarKey := req.Pillar["saltproof"]
	switch {
	case err != nil:
	case req.Kind == ci.KindJob || req.RetryOf != "":
		err = errors.New("must start new work, so it cannot have kind job or retry_of")
	case setsPillarKey || req.Source != (ci.Source{}) || req.Expect.Files != nil:
		err = errors.New("cannot have source, expect.files or pillar.saltproof, which each push gives")
	}
	return req, err
}
