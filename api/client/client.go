// Package client calls the service from Go. It retries through proxy errors and restarts, and accepts only
// answers that are plainly the service's own.
package client

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/saltproof/saltproof/ci/document"
)

// Config says how to reach the service.
type Config struct {
	URL    string // with no slash at the end
	Token  string
	CAFile string // PEM certificates to trust besides the system's

	// Patience is how long one call keeps trying while the service does not answer. Zero tries
	// once. Too short fails a pipeline on a restart of the service; too long hides a wrong URL.
	Patience time.Duration

	// Retrying, if set, is called with the first retryable error of each call.
	Retrying func(error)
}

// Client is safe for use by several goroutines.
type Client struct {
	config Config
	http   *http.Client
}

// New makes a client. It connects to nothing yet.
func New(config Config) (*Client, error) {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSHandshakeTimeout: 15 * time.Second,
		IdleConnTimeout:     30 * time.Second,
	}
	if config.CAFile != "" {
		roots, err := loadRoots(config.CAFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &Client{config: config, http: &http.Client{
		Transport: transport,
		// A redirect would carry the token elsewhere, and turn a POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func loadRoots(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err == nil {
		pem, err = document.Text(pem)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the CA file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", path)
	}
	return roots, nil
}
