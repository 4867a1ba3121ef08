// Package saltclient talks to salt-api: login, publishing, the event stream and the job cache.
// It never sends a call again unless Salt refused it.
package saltclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-resty/resty/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/saltproof/saltproof/ci/document"
)

// Config says where salt-api is and how to log in.
type Config struct {
	URL                       string
	Username, Password, Eauth string
	CAFile                    string // trusted instead of the system's authorities
	CertFile, KeyFile         string // a client certificate, for a proxy that asks for one
	Log                       *slog.Logger
	Metrics                   prometheus.Registerer
}

// Client is a connection to one salt-api, safe for concurrent use.
type Client struct {
	config  Config
	http    *resty.Client
	session session
	stream  *stream
	calls   *prometheus.CounterVec

	cacheWasSlow atomic.Bool // see listJob
}

// New checks the settings and connects to nothing yet.
func New(config Config) (*Client, error) {
	address, err := url.Parse(config.URL)
	if err != nil || address.Host == "" || address.User != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("SALTPROOF_SALT_URL must look like https://salt.example.com:8000, with no user or password in it")
	}
	tlsConfig, err := config.tls()
	if err != nil {
		return nil, err
	}
	config.URL = strings.TrimRight(config.URL, "/")
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	c := &Client{config: config, session: session{lock: make(chan struct{}, 1)}}
	c.http = resty.NewWithClient(&http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSClientConfig:     tlsConfig,
			TLSHandshakeTimeout: 10 * time.Second,
			// A kept connection that the server has just closed would make a publish uncertain.
			DisableKeepAlives:  true,
			DisableCompression: true,
		},
	}).SetBaseURL(config.URL).SetDisableWarn(true)
	c.calls = promauto.With(config.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "saltproof_salt_calls_total", Help: "Calls to salt-api.",
	}, []string{"call"})
	c.stream = newStream(c)
	return c, nil
}

// Close ends the event stream.
func (c *Client) Close() { c.stream.close() }

func (config Config) tls() (*tls.Config, error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12}
	if config.CAFile != "" {
		pem, err := readPEM(config.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading Salt's CA file: %w", err)
		}
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the CA file %s holds no PEM certificate", config.CAFile)
		}
	}
	if config.CertFile != "" || config.KeyFile != "" {
		cert, certErr := readPEM(config.CertFile)
		key, keyErr := readPEM(config.KeyFile)
		pair, err := tls.X509KeyPair(cert, key)
		if err = cmp.Or(certErr, keyErr, err); err != nil {
			return nil, fmt.Errorf("reading the client certificate for Salt and its key: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, nil
}

// readPEM goes through document.Text, since a byte order mark would hide the first block.
func readPEM(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, err = document.Text(data); err != nil {
		return nil, fmt.Errorf("%s holds no PEM: %w", path, err)
	}
	return data, nil
}

// send makes one HTTP request, and tells a request that never left from one that may have arrived.
func (c *Client) send(ctx context.Context, request *resty.Request, method, path string) (*resty.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := request.SetContext(httptrace.WithClientTrace(ctx, trace)).Execute(method, path)
	if err == nil {
		return response, nil
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fail(BadCertificate, "the certificate of salt-api at %s is not trusted (%v): "+
			"set SALTPROOF_SALT_CA_FILE to the authority that signed it", c.config.URL, err)
	}
	// In TLS 1.3 the server's refusal comes after our side of the handshake is done.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && strings.Contains(alert.Error(), "certificate") {
		return nil, fail(BadCertificate, "the server at %s wants a client certificate that it trusts (%v): "+
			"check SALTPROOF_SALT_CERT_FILE and SALTPROOF_SALT_KEY_FILE", c.config.URL, alert)
	}
	if !connected.Load() {
		return nil, c.unreachable(err)
	}
	return nil, connectionBroke(err)
}

func connectionBroke(cause error) *Error {
	return fail(Unknown, "the connection to salt-api broke: %v", cause)
}

func (c *Client) unreachable(cause any) *Error {
	return fail(Unreachable, "salt-api at %s cannot be reached (%v): check SALTPROOF_SALT_URL, and that salt-api runs", c.config.URL, cause)
}
