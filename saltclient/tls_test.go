package saltclient

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(&api{call: accept})
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	write := func(prefix, kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(path, append([]byte(prefix), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	// The server's own pair serves as the client's too.
	for _, bom := range []string{"", "\ufeff"} {
		cert, keyFile := write(bom, "CERTIFICATE", server.Certificate().Raw), write(bom, "PRIVATE KEY", key)
		if _, err := newClient(t, Config{URL: server.URL, CAFile: cert, CertFile: cert, KeyFile: keyFile}).Publish(t.Context(), apply); err != nil {
			t.Errorf("with the CA and a certificate: %v", err)
		}
	}

	_, err = newClient(t, Config{URL: server.URL}).Publish(t.Context(), apply)
	wantError(t, err, BadCertificate, "SALTPROOF_SALT_CA_FILE")

	c := newClient(t, Config{URL: server.URL, CAFile: write("", "CERTIFICATE", server.Certificate().Raw)})
	// The server's reset can overtake its alert, and then there is no telling why it hung up.
	for range 50 {
		if _, err = c.Publish(t.Context(), apply); KindOf(err) != Unreachable {
			break
		}
	}
	wantError(t, err, BadCertificate, "SALTPROOF_SALT_CERT_FILE")

	_, err = New(Config{URL: server.URL, CAFile: write("", "PRIVATE KEY", key)})
	wantError(t, err, Unknown, "holds no PEM certificate")
}
