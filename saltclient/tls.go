package saltclient

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/saltproof/saltproof/ci/document"
)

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
