// Package saltclient talks to salt-api: login, publishing, the event stream and the job cache.
// It never sends a call again unless Salt refused it.
//
// A call goes from publish.go or cache.go through call.go, which gets its token from session.go, to
// http.go. Events come the other way: stream.go keeps the stream open, stall.go notices when it has
// died, subscription.go routes each event, and backlog.go holds it until its subscriber takes it.
package saltclient

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-resty/resty/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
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
