package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// How long signed credentials last.
const (
	SessionLife  = 12 * time.Hour
	runTokenLife = 7 * 24 * time.Hour // a run may queue behind others that take a day each
	linkLife     = 14 * 24 * time.Hour
)

const runTokenPrefix = "sprun_"

var urlSafe = base64.RawURLEncoding

// sign signs some facts, valid until a time. The first fact is the purpose, so that one kind of
// credential never passes for another.
func (a *Authority) sign(until time.Time, facts ...string) string {
	mac := hmac.New(sha256.New, a.key)
	fmt.Fprintf(mac, "saltproof %d %q", until.Unix(), facts)
	return fmt.Sprintf("%d.%s", until.Unix(), urlSafe.EncodeToString(mac.Sum(nil)))
}

func (a *Authority) validSignature(signature string, facts ...string) bool {
	digits, _, _ := strings.Cut(signature, ".")
	seconds, err := strconv.ParseInt(digits, 10, 64)
	until := time.Unix(seconds, 0)
	return err == nil && hmac.Equal([]byte(signature), []byte(a.sign(until, facts...))) && time.Now().Before(until)
}

// Link is the address of a run's page, readable by whoever has it. It expires by the run's age, so
// reading the run never yields a longer-lived one.
func (a *Authority) Link(baseURL string, run ci.Run) string {
	return strings.TrimRight(baseURL, "/") + "/runs/" + run.ID + "?sig=" + a.sign(run.CreatedAt.Add(linkLife), ViaLink, run.ID)
}

// OpenLink checks the sig parameter of a link.
func (a *Authority) OpenLink(runID, signature string) (Identity, error) {
	if runID == "" || !a.validSignature(signature, ViaLink, runID) {
		return Identity{}, errors.New("the link has expired or is not for this run; sign in to see the run")
	}
	return Identity{Via: ViaLink, run: runID}, nil
}

type runGrant struct {
	Caller  string `json:"caller"`
	Run     string `json:"run"`
	Subject string `json:"sub,omitempty"`
}

// RunToken follows and cancels one run, which may well outlive the id token that started it.
func (a *Authority) RunToken(id Identity, runID string) string {
	grant, _ := json.Marshal(runGrant{id.Caller, runID, id.Subject}) // strings always encode
	body := urlSafe.EncodeToString(grant)
	return runTokenPrefix + body + "." + a.sign(time.Now().Add(runTokenLife), ViaRunToken, body)
}

func (a *Authority) openRunToken(signed string) (Identity, error) {
	body, signature, _ := strings.Cut(signed, ".")
	data, err := urlSafe.DecodeString(body)
	var grant runGrant
	if err != nil || !a.validSignature(signature, ViaRunToken, body) || json.Unmarshal(data, &grant) != nil {
		return Identity{}, errors.New("the run token has expired or was not made by this service; use the caller's token")
	}
	if a.named(grant.Caller) == nil {
		return Identity{}, errors.New("the run token's caller has been removed")
	}
	return Identity{Caller: grant.Caller, Via: ViaRunToken, Subject: grant.Subject, run: grant.Run}, nil
}

// SignIn trades a static token for a session, which reads and approves, and ends when that token is withdrawn.
// An id token gets no session: its five minutes would become hours.
func (a *Authority) SignIn(token string) (id Identity, session string, err error) {
	caller, sum := a.callerWithToken(token)
	if caller == nil {
		return Identity{}, "", errUnknownToken
	}
	return caller.identity(ViaToken), caller.Name + ":" + a.sign(time.Now().Add(SessionLife), ViaSession, caller.Name, string(sum[:])), nil
}

// OpenSession checks what SignIn gave.
func (a *Authority) OpenSession(session string) (Identity, bool) {
	name, signature, _ := strings.Cut(session, ":")
	if caller := a.named(name); caller != nil {
		for _, sum := range caller.digests {
			if a.validSignature(signature, ViaSession, name, string(sum[:])) {
				return caller.identity(ViaSession), true
			}
		}
	}
	return Identity{}, false
}

// FormToken goes into the form with which a caller approves a run at a point, or turns it down. Another
// site cannot read the page, so it cannot forge the form.
func (a *Authority) FormToken(id Identity, runID string, point ci.ApprovalPoint) string {
	return a.sign(time.Now().Add(SessionLife), "form", id.Caller, runID, string(point))
}

// CheckForm reports whether FormToken gave this token.
func (a *Authority) CheckForm(token string, id Identity, runID string, point ci.ApprovalPoint) bool {
	return a.validSignature(token, "form", id.Caller, runID, string(point))
}
