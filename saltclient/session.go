package saltclient

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// session holds salt-api's token, which ends when it expires and when salt-api restarts.
type session struct {
	lock  chan struct{} // held while reading or replacing the token, so that one login serves all
	token string
}

// token gives a token other than stale, logging in if need be.
func (c *Client) token(ctx context.Context, stale string) (string, error) {
	select {
	case c.session.lock <- struct{}{}:
		defer func() { <-c.session.lock }()
	case <-ctx.Done():
		return "", c.unreachable(ctx.Err())
	}
	if c.session.token == "" || c.session.token == stale {
		grant, err := c.login(ctx)
		if c.session.token = grant.Get("token").Str; err != nil {
			return "", err
		}
	}
	return c.session.token, nil
}

// Login checks the credentials, and gives the permissions that Salt lists for them.
func (c *Client) Login(ctx context.Context) (wire.Value, error) {
	grant, err := c.login(ctx)
	return grant.Get("perms"), err
}

// login never fails as Unknown, since it carries no work.
func (c *Client) login(ctx context.Context) (wire.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	c.calls.WithLabelValues("login").Inc()
	eauth := cmp.Or(c.config.Eauth, "pam")
	grant, err := c.post(ctx, "/login", "", wholeJSON,
		map[string]string{"username": c.config.Username, "password": c.config.Password, "eauth": eauth})
	refused, _ := errors.AsType[*Error](err)
	switch {
	case err == nil && grant.Get("token").Str != "":
		return grant, nil
	case err == nil:
		return wire.Value{}, c.unreachable("its answer to a login holds no token")
	case refused.status == http.StatusUnauthorized:
		return wire.Value{}, fail(BadLogin, "Salt refused the login of %q with eauth %q: check SALTPROOF_SALT_USERNAME, "+
			"SALTPROOF_SALT_PASSWORD and SALTPROOF_SALT_EAUTH, and that the master's external_auth lists the user", c.config.Username, eauth)
	case refused.Kind == Unreachable || refused.Kind == BadCertificate:
		return wire.Value{}, err
	}
	return wire.Value{}, c.unreachable(err)
}

// withToken calls try, and once more after a new login if Salt refused it: an expired token and a
// missing permission look the same.
func (c *Client) withToken(ctx context.Context, try func(token string) error) error {
	var token string
	var err error
	for range 2 {
		if token, err = c.token(ctx, token); err != nil {
			return err
		}
		if err = try(token); KindOf(err) != Denied {
			break
		}
	}
	return err
}
