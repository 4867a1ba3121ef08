package auth

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// Admin is the name of the caller that holds the service's own token, and may do everything.
const Admin = "admin"

// Caller is a team or a pipeline: how it proves who it is, and what it may do.
type Caller struct {
	Name        string `json:"name"`
	TokenSHA256 Values `json:"token_sha256,omitempty"` // several overlap during a rotation
	OIDC        *OIDC  `json:"oidc,omitempty"`
	Allow       Allow  `json:"allow"`
}

// UnmarshalJSON refuses unknown fields, since a misspelt dry_run_only would allow real runs.
func (c *Caller) UnmarshalJSON(data []byte) error {
	type plain Caller
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*plain)(c)); err != nil {
		return fmt.Errorf("caller %q: %s", c.Name, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// Values is written as one value or as a list. Numbers and booleans count as their text, because
// issuers disagree on whether a claim is true or "true".
type Values []string

// UnmarshalJSON reads a scalar or a list of scalars.
func (v *Values) UnmarshalJSON(data []byte) error {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) != nil {
		list = []json.RawMessage{data}
	}
	*v = nil
	for _, item := range list {
		text, ok := scalar(item)
		if !ok {
			return errors.New("a hash or a claim must be one plain value or a list of them")
		}
		*v = append(*v, text)
	}
	return nil
}

// scalar gives the text of a JSON value that is not an object, a list or null.
func scalar(value json.RawMessage) (text string, ok bool) {
	if len(value) == 0 || strings.ContainsRune("{[n", rune(value[0])) {
		return "", false
	}
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return text, true
}

type digest = [sha256.Size]byte

// compiledCaller is a caller that has been checked.
type compiledCaller struct {
	Caller
	digests []digest
	minions ci.Globs
}

var callerName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

// compile checks the whole configuration before any of it takes effect.
func compile(token string, callers []Caller) ([]*compiledCaller, error) {
	var all []*compiledCaller
	names, holders := map[string]bool{}, map[digest]string{}
	if token != "" {
		sum := sha256.Sum256([]byte(token))
		all = append(all, &compiledCaller{Caller: Caller{Name: Admin}, digests: []digest{sum}})
		holders[sum] = Admin
	}
	for i, caller := range callers {
		if !callerName.MatchString(caller.Name) {
			return nil, fmt.Errorf("caller %d: name %q must be 1 to 64 letters, digits, dots, dashes or underscores", i+1, caller.Name)
		}
		k, err := caller.compile()
		if err != nil {
			return nil, fmt.Errorf("caller %q: %w", caller.Name, err)
		}
		if names[caller.Name] {
			return nil, fmt.Errorf("caller %q appears twice: runs belong to a name, so give each its own", caller.Name)
		}
		names[caller.Name] = true
		for _, sum := range k.digests {
			if holder, taken := holders[sum]; taken {
				return nil, fmt.Errorf("caller %q: one of its tokens already belongs to %q; make another with `saltproof token`", caller.Name, holder)
			}
			holders[sum] = caller.Name
		}
		all = append(all, k)
	}
	if len(all) == 0 {
		return nil, errors.New("nobody could call the service: make a token with `saltproof token`, then set SALTPROOF_TOKEN or add a caller")
	}
	return all, nil
}

func (c Caller) compile() (*compiledCaller, error) {
	if strings.EqualFold(c.Name, Admin) {
		return nil, errors.New("that name is kept for the holder of SALTPROOF_TOKEN; choose another")
	}
	if len(c.TokenSHA256) == 0 && c.OIDC == nil {
		return nil, errors.New("it needs token_sha256 or oidc")
	}
	k := &compiledCaller{Caller: c, minions: ci.CompileGlobs(c.Allow.Minions)}
	for _, text := range c.TokenSHA256 {
		// The value is not quoted back: it may be a token pasted in place of its hash.
		sum, err := hex.DecodeString(text)
		if err != nil || len(sum) != sha256.Size {
			return nil, errors.New("token_sha256 must be the 64 hex digits that `saltproof token` prints, not the token itself")
		}
		if digest(sum) == sha256.Sum256(nil) {
			return nil, errors.New("token_sha256 is the hash of an empty token; make one with `saltproof token`")
		}
		k.digests = append(k.digests, digest(sum))
	}
	if c.OIDC != nil {
		if err := c.OIDC.validate(); err != nil {
			return nil, err
		}
	}
	return k, c.Allow.validate()
}
