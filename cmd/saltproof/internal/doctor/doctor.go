// Package doctor tries a Salt master for all that saltproof needs, and says how to mend what is
// missing. It changes nothing on minions.
package doctor

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// A finding is ok, a warning (something optional will not work) or a failure (runs will not).
const (
	ok      = "ok"
	warning = "warn"
	failure = "FAIL"
)

type exam struct {
	salt   *saltclient.Client
	config saltclient.Config
	out    io.Writer
	counts map[string]int
	mend   remedy
}

// Examine prints one line for each check as it ends, then the master configuration that is
// missing. It reports whether runs can work. Only minions that match the glob are asked anything.
func Examine(ctx context.Context, salt *saltclient.Client, config saltclient.Config, target string, out io.Writer) bool {
	e := &exam{salt: salt, config: config, out: out, counts: map[string]int{}}
	if e.login(ctx) {
		if e.permissions(ctx) {
			e.roundTrip(ctx, target)
		}
	}
	if text := e.mend.configuration(config); text != "" {
		fmt.Fprintf(out, "\nMerge this into the master's configuration, then restart salt-master and salt-api:\n\n%s", text)
	}
	switch {
	case e.counts[failure] > 0:
		fmt.Fprintln(out, "\nNOT READY: mend what is marked FAIL, and run this again.")
	case e.counts[warning] > 0:
		fmt.Fprintln(out, "\nREADY, with warnings.")
	default:
		fmt.Fprintln(out, "\nREADY.")
	}
	return e.counts[failure] == 0
}

func (e *exam) note(level, check, format string, args ...any) {
	e.counts[level]++
	fmt.Fprintf(e.out, "%-4s  %-11s  %s\n", level, check, fmt.Sprintf(format, args...))
}

func (e *exam) login(ctx context.Context) bool {
	granted, err := e.salt.Login(ctx)
	switch kind := saltclient.KindOf(err); {
	case kind == saltclient.BadCertificate:
		e.note(failure, "TLS", "%v", err)
		return false
	case err != nil && kind != saltclient.BadLogin:
		e.note(failure, "salt-api", "%v", err)
		return false
	}
	e.note(ok, "salt-api", "answers at %s", e.config.URL)
	switch address, _ := url.Parse(e.config.URL); { // saltclient.New has checked it
	case address.Scheme == "https":
		e.note(ok, "TLS", "the certificate is trusted")
	case address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback():
		e.note(ok, "TLS", "off, on a loopback address")
	default:
		e.note(warning, "TLS", "off, so the password and all pillar cross the network readable: set ssl_crt and ssl_key under rest_cherrypy")
	}
	if err != nil {
		e.note(failure, "login", "%v", err)
		e.mend.grants, e.mend.events = needs, true
		return false
	}
	e.note(ok, "login", "%s, with eauth %s", e.config.Username, e.config.Eauth)
	broad := slices.DeleteFunc(wire.Strings(granted), func(grant string) bool {
		return !slices.Contains([]string{".*", "@runner", "@runners", "@wheel", "@wheels"}, grant)
	})
	if len(broad) > 0 {
		e.note(warning, "permissions", "%s is far more than saltproof needs: see docs/master.md", strings.Join(broad, ", "))
	}
	return true
}
