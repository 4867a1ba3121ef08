// Package forge speaks to GitLab, GitHub and Gitea: it writes comments and commit
// statuses, reads the files of a commit, and checks push webhooks.
//
// It never repeats a call. An [Error] says whether the caller may.
package forge

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

// Kind is the product that a forge runs.
type Kind string

// The supported kinds.
const (
	GitLab Kind = "gitlab"
	GitHub Kind = "github"
	Gitea  Kind = "gitea"
)

// Check returns an error unless the kind is supported.
func (k Kind) Check() error {
	if k != GitLab && k != GitHub && k != Gitea {
		return fmt.Errorf("the forge must be gitlab, github or gitea, not %q", string(k))
	}
	return nil
}

// Config says where a project is. No field has a default, so that the token goes
// only to a host that the caller named.
type Config struct {
	Kind Kind
	// URL is the forge's web address, such as https://github.com, not that of its API.
	URL string
	// Project is the path, such as shop/states. Only GitLab's can have more than two parts.
	Project string
	Token   string
}

// Project is one repository on a forge. It is safe for concurrent use.
type Project struct {
	config   Config
	api      api
	listings listingCache
}

// api is what differs between the forges. Its errors have not been through [Project.explain].
type api interface {
	// ownAuthor returns a test for the comments that the token wrote.
	ownAuthor(ctx context.Context) (func(comment) bool, error)
	// comments returns one page, oldest first. Pages count from 1.
	comments(ctx context.Context, number, page int) (_ []comment, more bool, _ error)
	addComment(ctx context.Context, number int, body string) error
	editComment(ctx context.Context, number int, id int64, body string) error
	setStatus(ctx context.Context, commit string, status Status) error
	head(ctx context.Context, branch string) (string, error)
	// list returns all that is directly in a directory, or an error.
	list(ctx context.Context, commit string, dir entry) ([]entry, error)
	read(ctx context.Context, commit string, file entry) ([]byte, error)
}

// maxPages ends a list that a forge would continue without end.
const maxPages = 100

var (
	projectPath = regexp.MustCompile(`^[\w.+-]+(/[\w.+-]+)+$`)
	// The id of a commit, a directory or a file is a SHA-1 or a SHA-256.
	objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// IsCommitID reports whether the text is the full id of a commit, which SetStatus needs.
func IsCommitID(text string) bool { return objectID.MatchString(text) }

// Open checks the settings. It makes no call.
func Open(config Config) (*Project, error) {
	config.Token = strings.TrimSpace(config.Token)
	config.URL = strings.TrimRight(config.URL, "/")
	if err := config.check(); err != nil {
		return nil, err
	}
	p := &Project{config: config}
	var err error
	switch config.Kind {
	case GitLab:
		p.api, err = openGitLab(config)
	case GitHub:
		p.api, err = openGitHub(config)
	case Gitea:
		p.api = openGitea(config)
	}
	if err != nil {
		return nil, p.explain("open the project", err)
	}
	return p, nil
}

// check does not quote the address or the project, where a token may have been put by mistake.
func (c Config) check() error {
	if err := c.Kind.Check(); err != nil {
		return err
	}
	address, err := url.Parse(c.URL)
	switch {
	case err != nil, address.Scheme != "https" && address.Scheme != "http", address.Host == "",
		address.User != nil, strings.ContainsAny(c.URL, "?#"):
		return errors.New("the forge's address must be like https://git.example.com, without a login or a query")
	case !projectPath.MatchString(c.Project), !isCleanPath(c.Project),
		c.Kind != GitLab && strings.Count(c.Project, "/") != 1:
		return errors.New("the forge's project must be like owner/name")
	case c.Token == "":
		return errors.New("the forge's token is empty")
	case strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return errors.New("the forge's token holds a space, a line break or a character outside ASCII")
	}
	return nil
}

// Head returns the commit at the tip of a branch, which is named without refs/heads/.
func (p *Project) Head(ctx context.Context, branch string) (string, error) {
	if !isCleanPath(branch) {
		return "", p.explain("read a branch", fmt.Errorf("%q is not a branch's name", branch))
	}
	commit, err := p.api.head(ctx, branch)
	if err == nil {
		err = checkCommits(commit)
	}
	if err != nil {
		return "", p.explain("read branch "+branch, err)
	}
	return commit, nil
}

// checkCommits refuses short ids and names, which can come to mean another commit.
func checkCommits(commits ...string) error {
	for _, commit := range commits {
		if !IsCommitID(commit) {
			return fmt.Errorf("%q is not a full commit id", commit)
		}
	}
	return nil
}

// isNoCommit recognizes the id that a push has before a new branch and after a deleted one.
func isNoCommit(commit string) bool { return strings.Trim(commit, "0") == "" }

func isCleanPath(path string) bool {
	for part := range strings.SplitSeq(path, "/") {
		if part == "" || part == "." || part == ".." {
			return false
		}
	}
	return true
}

// orZero reads a part of an answer, any of which can be null.
func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
