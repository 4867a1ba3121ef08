package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// OIDC says which id tokens prove a caller.
type OIDC struct {
	Issuer   string            `json:"issuer"`
	Audience string            `json:"audience"`
	Claims   map[string]Values `json:"claims"` // each claim must fit one of its globs
}

// ownerClaims name a project or its owner, in GitLab's and GitHub's words.
var ownerClaims = []string{
	"project_path", "project_id", "namespace_path", "namespace_id", "job_project_path", "job_project_id",
	"repository", "repository_id", "repository_owner", "repository_owner_id",
}

// auditedClaims say which job of whose pipeline called.
var auditedClaims = []string{
	"iss", "project_path", "repository", "ref", "ref_type", "sha", "environment",
	"pipeline_id", "job_id", "run_id", "build_number", "user_login", "actor",
}

var (
	// A wildcard may only follow a whole owner: anyone can register a name that fits shop*.
	pinnedOwner = regexp.MustCompile(`^[^*?\[\\/]+(/|$)`)
	// Jenkins' sub is the job's URL. GitHub's is whatever a repository's owner makes it.
	pinnedJob = regexp.MustCompile(`^https?://[^*?\[\\]+/job/[^*?\[\\/]+/`)
)

func (o *OIDC) validate() error {
	issuer, err := url.Parse(o.Issuer)
	if err != nil || issuer.Host == "" || !isSecureURL(issuer) {
		return errors.New("oidc.issuer must be an https URL, exactly as in the tokens' iss claim")
	}
	if o.Audience == "" {
		return errors.New("oidc.audience is missing; without it, a token meant for any other service would do")
	}
	pinned := false
	for name, globs := range o.Claims {
		if len(globs) == 0 || slices.Contains(globs, "") {
			return fmt.Errorf("oidc.claims.%s has no value", name)
		}
		namesOwner := slices.Contains(ownerClaims, name) && allFit(pinnedOwner, globs)
		namesJob := name == "sub" && allFit(pinnedJob, globs)
		pinned = pinned || namesOwner || namesJob
	}
	if !pinned {
		return fmt.Errorf("oidc.claims names no project or owner, so anyone's pipeline at that issuer would match; "+
			"add one of %s, or a Jenkins job's URL as sub, with no wildcard before the owner's closing slash", strings.Join(ownerClaims, ", "))
	}
	return nil
}

func allFit(pattern *regexp.Regexp, values []string) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !pattern.MatchString(value) })
}

// isSecureURL reports whether keys fetched from there can be trusted to be the issuer's.
func isSecureURL(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (address.IsLoopback() || u.Hostname() == "localhost")
}

func (o *OIDC) matches(claims map[string]string) bool {
	for name, globs := range o.Claims {
		value, present := claims[name]
		if !present || !ci.Matches(globs, value) {
			return false
		}
	}
	// GitLab's ref is a short name that a tag can share, so it means a branch unless the rule
	// says otherwise. GitHub's is a full name, but a GitLab tag can be named like one too.
	if o.Claims["ref"] == nil || o.Claims["ref_type"] != nil || claims["ref_type"] != "tag" {
		return true
	}
	return strings.HasPrefix(claims["ref"], "refs/tags/")
}

// claimedIssuer reads iss without verifying it, only to choose among the configured issuers.
func claimedIssuer(token string) (issuer string, isJWT bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return "", false
	}
	var claims struct {
		Issuer string `json:"iss"`
	}
	payload, err := urlSafe.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return "", false
	}
	return claims.Issuer, true
}

// verifyIDToken gives the first caller, in the configuration's order, whose rule the token fits.
func (a *Authority) verifyIDToken(ctx context.Context, issuerURL, raw string) (Identity, error) {
	candidates := slices.DeleteFunc(slices.Clone(*a.callers.Load()), func(k *compiledCaller) bool {
		return k.OIDC == nil || k.OIDC.Issuer != issuerURL
	})
	if len(candidates) == 0 {
		return Identity{}, errors.New("the id token's issuer is no caller's oidc.issuer")
	}
	cached, _ := a.issuers.LoadOrStore(issuerURL, &issuer{url: issuerURL})
	token, err := cached.(*issuer).verify(ctx, raw)
	if err != nil {
		return Identity{}, err
	}
	var values map[string]json.RawMessage
	if err := token.Claims(&values); err != nil {
		return Identity{}, errors.New("the id token's claims cannot be read")
	}
	claims := map[string]string{}
	for name, value := range values {
		if text, ok := scalar(value); ok {
			claims[name] = text
		}
	}
	audited := maps.Clone(claims)
	maps.DeleteFunc(audited, func(name, _ string) bool { return !slices.Contains(auditedClaims, name) })

	mismatch := fmt.Errorf("the id token's audience %q is no caller's oidc.audience", token.Audience)
	for _, caller := range candidates {
		if !slices.Contains(token.Audience, caller.OIDC.Audience) {
			continue
		}
		if caller.OIDC.matches(claims) {
			id := caller.identity(ViaOIDC)
			id.Subject, id.Claims = token.Subject, audited
			return id, nil
		}
		mismatch = fmt.Errorf("the id token of %q fits no caller's oidc.claims", token.Subject)
	}
	return Identity{}, mismatch
}
