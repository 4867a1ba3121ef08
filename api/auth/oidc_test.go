package auth

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	local "github.com/saltproof/saltproof/e2e/issuer"
)

func trusting(t *testing.T, ci *local.Issuer) *Authority {
	return authority(t, strings.ReplaceAll(`
- {name: main, oidc: {TRUST, claims: {project_path: shop/web, ref: main, ref_protected: true}}}
- {name: release, oidc: {TRUST, claims: {project_id: [7, 8], ref: "v*", ref_type: tag}}}
- {name: preview, oidc: {TRUST, claims: {project_path: "shop/*", pipeline_source: merge_request_event}}}
- {name: github, oidc: {TRUST, claims: {repository: shop/web, ref: [refs/heads/main, "refs/tags/v*"]}}}
- {name: jenkins, oidc: {TRUST, claims: {sub: "https://jenkins.example/job/web/*"}}}
`, "TRUST", `issuer: "`+ci.URL+`", audience: `+local.Audience))
}

var mainBranch = local.Claims{"project_path": "shop/web", "ref": "main", "ref_type": "branch", "ref_protected": "true"}

func TestIDTokens(t *testing.T) {
	ci, stranger := local.Start(t), local.Start(t)
	a := trusting(t, ci)
	type claims = local.Claims
	for name, c := range map[string]struct{ token, caller, complaint string }{
		"GitLab":          {ci.Token(mainBranch), "main", ""},
		"many audiences":  {ci.Token(mainBranch, claims{"aud": []string{"vault", local.Audience}}), "main", ""},
		"first rule wins": {ci.Token(mainBranch, claims{"pipeline_source": "merge_request_event"}), "main", ""},
		"a glob":          {ci.Token(claims{"project_path": "shop/a/b", "pipeline_source": "merge_request_event"}), "preview", ""},
		"a number, a tag": {ci.Token(claims{"project_id": 8, "ref": "v1", "ref_type": "tag"}), "release", ""},
		"GitHub":          {ci.Token(claims{"repository": "shop/web", "ref": "refs/heads/main", "ref_type": "branch"}), "github", ""},
		"GitHub tag":      {ci.Token(claims{"repository": "shop/web", "ref": "refs/tags/v1", "ref_type": "tag"}), "github", ""},
		"Jenkins":         {ci.Token(claims{"sub": "https://jenkins.example/job/web/job/main/", "build_number": 3}), "jenkins", ""},

		"expired":           {ci.Token(mainBranch, claims{"exp": time.Now().Add(-time.Minute).Unix()}), "", "expired"},
		"no expiry":         {ci.Token(mainBranch, claims{"exp": 0}), "", "expired"},
		"not valid yet":     {ci.Token(mainBranch, claims{"nbf": time.Now().Add(time.Hour).Unix()}), "", "not valid yet"},
		"unsigned":          {local.Unsigned(ci.Token(mainBranch)), "", "not signed"},
		"forged":            {stranger.Token(mainBranch, claims{"iss": ci.URL}), "", "not signed"},
		"other issuer":      {stranger.Token(mainBranch), "", "oidc.issuer"},
		"other audience":    {ci.Token(mainBranch, claims{"aud": "vault"}), "", "oidc.audience"},
		"other project":     {ci.Token(mainBranch, claims{"project_path": "shop/web2"}), "", "oidc.claims"},
		"project in a list": {ci.Token(mainBranch, claims{"project_path": []string{"shop/web"}}), "", "oidc.claims"},
		"unprotected":       {ci.Token(mainBranch, claims{"ref_protected": "false"}), "", "oidc.claims"},
		"a claim missing":   {ci.Token(claims{"project_path": "shop/web", "ref": "main"}), "", "oidc.claims"},
		"tag named main":    {ci.Token(mainBranch, claims{"ref_type": "tag"}), "", "oidc.claims"},
		"tag as a full ref": {ci.Token(claims{"repository": "shop/web", "ref": "refs/heads/main", "ref_type": "tag"}), "", "oidc.claims"},
		"other Jenkins job": {ci.Token(claims{"sub": "https://jenkins.example/job/web2/"}), "", "oidc.claims"},
	} {
		id, err := a.Authenticate(t.Context(), c.token)
		if id.Caller != c.caller || c.caller == "" && (err == nil || !strings.Contains(err.Error(), c.complaint)) {
			t.Errorf("%s: got %q, %v; want %q, %q", name, id.Caller, err, c.caller, c.complaint)
		}
	}
	if n := stranger.Requests.Load(); n != 0 {
		t.Errorf("a token sent the service to an issuer that is not configured, %d times", n)
	}
	if _, _, err := a.SignIn(ci.Token(mainBranch)); err == nil {
		t.Error("an id token earned a session")
	}
}

func TestAnIssuerMayBeDownOrChangeItsKey(t *testing.T) {
	ci := local.Start(t)
	ci.Down.Store(true)
	a := trusting(t, ci)
	if ci.Requests.Load() != 0 {
		t.Error("the issuer was asked at the start")
	}
	wantAway := func(when string) {
		t.Helper()
		if _, err := a.Authenticate(t.Context(), ci.Token(mainBranch)); !errors.As(err, new(*IssuerError)) {
			t.Fatalf("%s: got %v, want an IssuerError", when, err)
		}
	}
	wantCaller := func(when, token, want string) {
		t.Helper()
		if got := who(t, a, token); got != want {
			t.Fatalf("%s: got %q, want %q", when, got, want)
		}
	}
	timePasses := func() {
		cached, _ := a.issuers.Load(ci.URL)
		cached.(*issuer).next = time.Time{}
	}
	wantAway("never up")
	ci.Down.Store(false)
	timePasses()
	wantCaller("up again", ci.Token(mainBranch), "main")

	ci.Rotate()
	wantCaller("a new key under the old id", ci.Token(mainBranch), "main")
	withdrawn := ci.Token(mainBranch)
	ci.Rotate()
	timePasses()
	wantCaller("a withdrawn key", withdrawn, "")
	wantCaller("its successor", ci.Token(mainBranch), "main")

	ci.Down.Store(true)
	timePasses()
	wantCaller("down, with the keys known", ci.Token(mainBranch), "main")
	ci.Rotate()
	wantAway("down, with a key not known")
}

func TestKeysAreNotFetchedInTheClear(t *testing.T) {
	// A limiter that admits nothing, so that this fails without connecting anywhere.
	_, err := pacedTransport{rate.NewLimiter(0, 0)}.RoundTrip(httptest.NewRequest(http.MethodGet, "http://ci.example/keys", nil))
	if err == nil || !strings.Contains(err.Error(), "https") {
		t.Errorf("got %v", err)
	}
}
