package api

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
)

// quietStore holds runs that never change.
type quietStore struct{ Store }

func (quietStore) Peek(context.Context, string) (string, ci.Status, error) {
	return auth.Admin, ci.Running, nil
}
func (quietStore) Get(context.Context, string) (ci.Run, error)               { return ci.Run{}, nil }
func (quietStore) Results(context.Context, string, string) ci.Results        { return nil }
func (quietStore) Events(context.Context, string, int64) ([]ci.Event, error) { return nil, nil }
func (quietStore) Watch(string) (<-chan struct{}, func())                    { return nil, func() {} }

// pipes is a listener in memory, on which time can be faked.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	p <- server
	return client, nil
}

func serveOnPipes(t *testing.T, tlsConfig *tls.Config) pipes {
	authority, err := auth.New(auth.Config{Token: "root", Key: []byte("key")})
	if err != nil {
		t.Fatal(err)
	}
	listener, served := make(pipes), make(chan error)
	go func() {
		served <- New(Config{Store: quietStore{}, Auth: authority}).Serve(t.Context(), listener, tlsConfig)
	}()
	t.Cleanup(func() {
		<-served
		time.Sleep(time.Minute) // for connections to finish closing
	})
	return listener
}

func TestSlowClientsAreCutOff(t *testing.T) {
	const token = "Host: a\r\nAuthorization: Bearer root\r\n"
	for sent, limit := range map[string]time.Duration{
		"GET /healthz HTTP/1.1\r\nHost:":                                             10 * time.Second,
		"POST /v1/runs HTTP/1.1\r\n" + token + "Content-Length: 9\r\n\r\n{":          30*time.Second + writeTimeout,
		"GET /healthz HTTP/1.1\r\n" + token + "\r\n":                                 writeTimeout,
		"GET /v1/runs/" + uuid.NewString() + "/events HTTP/1.1\r\n" + token + "\r\n": writeTimeout,
	} {
		synctest.Test(t, func(t *testing.T) {
			conn, _ := serveOnPipes(t, nil).dial(t.Context(), "", "")
			defer conn.Close()
			fmt.Fprint(conn, sent)
			time.Sleep(limit + time.Second) // neither sending the rest nor reading
			_ = conn.SetDeadline(time.Now().Add(time.Second))
			if got, err := io.ReadAll(conn); err != nil || strings.Contains(string(got), "200 OK") {
				t.Errorf("%q: still served after %v: %q, %v", sent, limit, got, err)
			}
		})
	}
}

func TestNoTimeoutCutsALongWait(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // for its certificate
	lender.Close()
	for _, version := range []int{1, 2} {
		synctest.Test(t, func(t *testing.T) {
			transport := lender.Client().Transport.(*http.Transport).Clone()
			transport.DialContext = serveOnPipes(t, &tls.Config{Certificates: lender.TLS.Certificates}).dial
			transport.ForceAttemptHTTP2 = version == 2
			defer transport.CloseIdleConnections()
			get := func(tail string, patience time.Duration) string {
				req, _ := http.NewRequest(http.MethodGet, lender.URL+"/v1/runs/"+uuid.NewString()+tail, nil)
				req.Header.Set("Authorization", "Bearer root")
				response, err := (&http.Client{Transport: transport, Timeout: patience}).Do(req)
				if err != nil || response.StatusCode != http.StatusOK || response.ProtoMajor != version {
					t.Fatalf("HTTP/%d %s: %+v, %v", version, tail, response, err)
				}
				defer response.Body.Close()
				body, _ := io.ReadAll(response.Body)
				return string(body)
			}
			get("", time.Second) // the next reuses a connection that has had a write deadline
			start := time.Now()
			if get("?wait=3h", 4*time.Hour); time.Since(start) != 3*time.Hour {
				t.Errorf("HTTP/%d: waited %v", version, time.Since(start))
			}
			if got := get("/events", 40*heartbeat+time.Second); got != strings.Repeat(": heartbeat\n\n", 41) {
				t.Errorf("HTTP/%d: a quiet stream gave %q", version, got)
			}
		})
	}
}
