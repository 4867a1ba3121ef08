package service

import (
	"crypto/tls"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/saltproof/saltproof/ci/document"
)

// certificate is the service's own, which is renewed without a restart. Nil is plain HTTP.
type certificate struct {
	certFile, keyFile string
	current           atomic.Pointer[tls.Certificate]
}

func openCertificate(certFile, keyFile string) (*certificate, error) {
	if certFile == "" {
		return nil, nil
	}
	c := &certificate{certFile: certFile, keyFile: keyFile}
	pair, err := c.reread()
	c.current.Store(pair)
	return c, err
}

func (c *certificate) reread() (*tls.Certificate, error) {
	if c == nil {
		return nil, nil
	}
	var pem [2][]byte
	for i, path := range []string{c.certFile, c.keyFile} {
		data, err := os.ReadFile(path)
		if err == nil {
			pem[i], err = document.Text(data)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the TLS certificate and its key: %w", err)
		}
	}
	pair, err := tls.X509KeyPair(pem[0], pem[1])
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a PEM certificate and its key: %w", c.certFile, c.keyFile, err)
	}
	return &pair, nil
}

func (c *certificate) tlsConfig() *tls.Config {
	if c == nil {
		return nil
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil }}
}
