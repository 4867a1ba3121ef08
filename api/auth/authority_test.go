package auth

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
)

func parseCallers(yaml string) (callers []Caller, err error) {
	data, err := document.JSON([]byte(yaml))
	if err == nil {
		err = json.Unmarshal(data, &callers)
	}
	return callers, err
}

func authority(t *testing.T, yaml string) *Authority {
	t.Helper()
	callers, err := parseCallers(yaml)
	if err != nil {
		t.Fatal(err)
	}
	a, err := New(Config{Token: "root", Callers: callers, Key: []byte("key")})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// who gives the caller that a token proves, or "" for none.
func who(t *testing.T, a *Authority, token string) string {
	id, _ := a.Authenticate(t.Context(), token)
	return id.Caller
}

func TestUnsafeCallersAreRefused(t *testing.T) {
	token, hash := NewToken()
	oidc := func(claims string) string {
		return `[{name: a, oidc: {issuer: "https://ci.example", audience: x, claims: {` + claims + `}}}]`
	}
	for _, c := range [][2]string{
		{`[]`, "nobody could call"},
		{`[{name: a}]`, "needs token_sha256 or oidc"},
		{`[{token_sha256: HASH}]`, "caller 1: name"},
		{`[{name: "a b", token_sha256: HASH}]`, "caller 1: name"},
		{`[{name: Admin, token_sha256: HASH}]`, "kept for the holder of SALTPROOF_TOKEN"},
		{`[{name: a, token_sha256: HASH}, {name: a, token_sha256: HASH}]`, "appears twice"},
		{`[{name: a, token_sha256: HASH}, {name: b, token_sha256: HASH}]`, `already belongs to "a"`},
		{`[{name: a, token_sha256: ` + token + `}]`, "not the token itself"},
		{`[{name: a, token_sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855}]`, "empty token"},
		{`[{name: a, token_sha256: HASH, allow: {dry_run_olny: true}}]`, `unknown field "dry_run_olny"`},
		{`[{name: a, token_sha256: HASH, allow: {kinds: [states]}}]`, `"states" is not one of`},
		{`[{name: a, token_sha256: HASH, allow: {minions: ["web[1"]}}]`, "not a name or a glob"},
		{`[{name: a, oidc: {issuer: "http://ci.example", audience: x, claims: {project_id: 1}}}]`, "https URL"},
		{`[{name: a, oidc: {issuer: "https://ci.example", claims: {project_id: 1}}}]`, "audience is missing"},
		{oidc(``), "no project or owner"},
		{oidc(`ref: main, ref_protected: true`), "no project or owner"},
		{oidc(`project_path: "*"`), "no project or owner"},
		{oidc(`project_path: "*/web"`), "no project or owner"},
		{oidc(`repository_owner: "shop*"`), "no project or owner"},
		{oidc(`repository: [shop/web, "*"]`), "no project or owner"},
		{oidc(`sub: "repo:shop/web:ref:refs/heads/main"`), "no project or owner"},
		{oidc(`sub: "https://ci.example/job/*"`), "no project or owner"},
		{oidc(`project_id: 1, ref: []`), "claims.ref has no value"},
		{oidc(`project_id: 1, ref: null`), "claims.ref has no value"},
		{oidc(`project_id: {a: b}`), "one plain value"},
	} {
		callers, err := parseCallers(strings.ReplaceAll(c[0], "HASH", hash))
		if err == nil {
			_, err = New(Config{Callers: callers, Key: []byte("key")})
		}
		if err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), token) {
			t.Errorf("%s: got %v, want %q and no token", c[0], err, c[1])
		}
	}
}

func TestTokensOverlapAndABadReloadChangesNothing(t *testing.T) {
	old, oldHash := NewToken()
	fresh, freshHash := NewToken()
	a := authority(t, `[{name: web, token_sha256: [`+oldHash+`, `+strings.ToUpper(freshHash)+`]}]`)
	if err := a.Reload("other", []Caller{{Name: "broken"}}); err == nil {
		t.Fatal("a caller with no credential was accepted")
	}
	for token, want := range map[string]string{old: "web", fresh: "web", "root": Admin, "other": "", "": "", oldHash: "", old + "x": ""} {
		if got := who(t, a, token); got != want {
			t.Errorf("%q proves %q, want %q", token, got, want)
		}
	}
	_, oldSession, _ := a.SignIn(old)
	_, freshSession, _ := a.SignIn(fresh)
	if err := a.Reload("", []Caller{{Name: "web", TokenSHA256: Values{freshHash}}}); err != nil {
		t.Fatal(err)
	}
	if who(t, a, old) != "" || who(t, a, "root") != "" || who(t, a, "") != "" || who(t, a, fresh) != "web" {
		t.Error("the reload did not leave exactly the fresh token")
	}
	_, oldOpens := a.OpenSession(oldSession)
	_, freshOpens := a.OpenSession(freshSession)
	if oldOpens || !freshOpens {
		t.Errorf("the withdrawn token's session opens: %v; the other's: %v", oldOpens, freshOpens)
	}
}

func TestARunTokenReachesOneRunAndDiesWithItsCaller(t *testing.T) {
	token, hash := NewToken()
	a := authority(t, `[{name: web, token_sha256: `+hash+`, allow: {kinds: [highstate], minions: ["*"], cancel_all_runs: true}}]`)
	caller, _ := a.Authenticate(t.Context(), token)
	runToken := a.RunToken(caller, "one")
	id, err := a.Authenticate(t.Context(), runToken)
	if err != nil || !id.Sees("one", "web") || id.MayCancel("web") != nil {
		t.Fatalf("it does not reach its run: %v", err)
	}
	req := ci.Request{Kind: ci.KindHighstate, Target: "*"}
	if _, err := id.Lists(""); err == nil || id.Sees("two", "web") || id.MaySubmit(req) == nil || id.MayPing(req) == nil {
		t.Error("it reaches beyond its run")
	}
	otherBody, _, _ := strings.Cut(a.RunToken(caller, "two"), ".")
	_, signature, _ := strings.Cut(runToken, ".")
	if who(t, a, otherBody+"."+signature) != "" {
		t.Error("one run's signature opens another")
	}
	stranger, _ := New(Config{Key: []byte("another key"), Callers: []Caller{{Name: "web", TokenSHA256: Values{hash}}}})
	if who(t, stranger, runToken) != "" {
		t.Error("it works under another key")
	}
	if err := a.Reload("root", nil); err != nil || who(t, a, runToken) != "" {
		t.Errorf("it outlives its caller (reload: %v)", err)
	}
}

func TestSignedCredentialsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := authority(t, `[]`)
		admin, session, _ := a.SignIn("root")
		run, start := ci.Run{ID: "one", CreatedAt: time.Now()}, time.Now()
		runToken := a.RunToken(admin, run.ID)
		opensLink := func() bool {
			_, signature, _ := strings.Cut(a.Link("", run), "?sig=") // asking again must not extend it
			_, err := a.OpenLink(run.ID, signature)
			return err == nil
		}
		for _, c := range []struct {
			life  time.Duration
			works func() bool
		}{
			{SessionLife, func() bool { _, ok := a.OpenSession(session); return ok }},
			{runTokenLife, func() bool { return who(t, a, runToken) == Admin }},
			{linkLife, opensLink},
		} {
			time.Sleep(time.Until(start.Add(c.life - time.Second)))
			before := c.works()
			time.Sleep(time.Second)
			if !before || c.works() {
				t.Errorf("after %v: worked before: %v, works now: %v", c.life, before, c.works())
			}
		}
	})
}

func TestLinksAndSessionsOnlyRead(t *testing.T) {
	a := authority(t, `[]`)
	_, signature, _ := strings.Cut(a.Link("", ci.Run{ID: "one", CreatedAt: time.Now()}), "?sig=")
	link, err := a.OpenLink("one", signature)
	if err != nil || !link.Sees("one", "web") || link.Sees("two", "") {
		t.Fatalf("the link does not open exactly its run: %v", err)
	}
	if _, err := a.OpenLink("two", signature); err == nil {
		t.Error("it opens another run")
	}
	if _, err := a.OpenLink("one", "9"+signature); err == nil {
		t.Error("its expiry can be moved")
	}
	_, cookie, _ := a.SignIn("root")
	session, _ := a.OpenSession(cookie)
	for _, id := range []Identity{link, session, {}} {
		if id.MaySubmit(ci.Request{}) == nil || id.MayCancel(Admin) == nil {
			t.Errorf("%q may change something", id.Via)
		}
	}
	if who(t, a, cookie) != "" || who(t, a, signature) != "" {
		t.Error("a cookie or a signature passes for a token")
	}
}
