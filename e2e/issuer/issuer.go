// Package issuer is an OIDC issuer on loopback that stands in for GitLab, GitHub and Jenkins.
package issuer

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"
)

// Audience is what tokens are for, unless their claims say otherwise.
const Audience = "saltproof"

// Claims are those of an id token.
type Claims = map[string]any

// Issuer signs id tokens, and serves discovery and keys until the test ends.
type Issuer struct {
	URL      string
	Down     atomic.Bool  // answer 502
	Requests atomic.Int64 // how many have come

	t   testing.TB
	key atomic.Pointer[rsa.PrivateKey]
}

// Start starts an issuer.
func Start(t testing.TB) *Issuer {
	i := &Issuer{t: t}
	i.Rotate()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i.Requests.Add(1)
		if i.Down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		keys := oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: i.key.Load().Public(), KeyID: "key", Algorithm: "RS256"}}}
		keys.SetIssuer("http://" + r.Host)
		keys.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	i.URL = server.URL
	return i
}

// Rotate replaces the key and keeps its id, as Jenkins does.
func (i *Issuer) Rotate() {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		i.t.Fatal(err)
	}
	i.key.Store(key)
}

// Token signs a token that is good for ten minutes. Later claims replace earlier ones.
func (i *Issuer) Token(layers ...Claims) string {
	claims := Claims{"iss": i.URL, "aud": Audience, "sub": "a-job", "exp": time.Now().Add(10 * time.Minute).Unix()}
	for _, layer := range layers {
		maps.Copy(claims, layer)
	}
	payload, err := json.Marshal(claims)
	if err != nil {
		i.t.Fatal(err)
	}
	return oidctest.SignIDToken(i.key.Load(), "key", "RS256", string(payload))
}

// Unsigned gives a token's claims under the algorithm "none".
func Unsigned(token string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(token, ".")[1] + "."
}
