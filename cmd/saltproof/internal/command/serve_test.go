package command

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

type logLine struct{ Msg, Address, Error string }

// served is the serve command, in this process, with a Salt that is down.
type served struct {
	env   map[string]string
	lines chan logLine
}

func newServed(t *testing.T) *served {
	t.Chdir(t.TempDir())
	salt := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(salt.Close)
	return &served{lines: make(chan logLine, 10_000), env: map[string]string{
		"SALTPROOF_LISTEN": "127.0.0.1:0", "SALTPROOF_SALT_URL": salt.URL, "SALTPROOF_SALT_USERNAME": "ci", "SALTPROOF_SALT_PASSWORD": "hunter22",
	}}
}

func (s *served) Write(p []byte) (int, error) {
	var line logLine
	if err := json.Unmarshal(p, &line); err != nil || strings.Contains(string(p), "hunter22") {
		line = logLine{Error: string(p)}
	}
	s.lines <- line
	return len(p), nil
}

func (s *served) start(t *testing.T) (address string) {
	ctx, stop := context.WithCancel(context.Background())
	code := make(chan int)
	go func() {
		code <- Main(ctx, []string{"serve"}, &Console{Out: io.Discard, Err: s, Getenv: func(name string) string { return s.env[name] }}, "")
	}()
	t.Cleanup(func() {
		stop()
		if code := <-code; code != 0 {
			t.Errorf("serve exited with %d", code)
		}
	})
	return s.await(t, "listening").Address
}

func (s *served) await(t *testing.T, message string) logLine {
	t.Helper()
	for limit := time.After(2 * time.Minute); ; {
		select {
		case line := <-s.lines:
			if line.Msg == "" {
				t.Fatalf("this is no JSON, or shows the password: %s", line.Error)
			}
			if strings.HasPrefix(line.Msg, message) {
				return line
			}
		case <-limit:
			t.Fatalf("the log never said %q", message)
		}
	}
}

func save(t *testing.T, name string, content []byte) {
	t.Helper()
	if err := os.WriteFile(name, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestServeRefusesToStart(t *testing.T) {
	s := newServed(t)
	if got := invoke(t.Context(), s.env, "serve"); got.code != 2 || !strings.Contains(got.err, "saltproof token") {
		t.Errorf("with no token: %+v", got)
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("it left %v", files)
	}
	s.env["SALTPROOF_TOKEN"], s.env["SALTPROOF_SECRET_KEY"] = "token", "0123456789abcdef"
	host := strings.TrimPrefix(s.env["SALTPROOF_SALT_URL"], "http://")
	for _, database := range []string{"postgres://u:hunter22@" + host + "/db?sslmode=disable", "postgres://u:hunter22%zz@" + host + ":x/db"} {
		if got := invoke(t.Context(), s.env, "serve", "--database", database); got.code != 3 || strings.Contains(got.err, "hunter22") {
			t.Errorf("with a bad database: %+v", got)
		}
	}
	if got := invoke(t.Context(), s.env, "serve", "--listen", host); got.code != 3 || !strings.Contains(got.err, "SALTPROOF_LISTEN") {
		t.Errorf("on a port in use: %+v", got)
	}
}

func TestServeOverTLSAndReload(t *testing.T) {
	s := newServed(t)
	donor := httptest.NewTLSServer(nil) // for its certificate, which is good for 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	save(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	save(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))
	configure := func(token, more string) {
		save(t, "config.yaml", fmt.Appendf(nil, "tls_cert_file: cert.pem\ntls_key_file: key.pem\ncallers: [{name: web, token_sha256: %x%s}]", sha256.Sum256([]byte(token)), more))
	}
	first, second := invoke(t.Context(), nil, "token"), invoke(t.Context(), nil, "token")
	tokens := []string{strings.TrimSpace(first.out), strings.TrimSpace(second.out)}
	if first.err != fmt.Sprintf("token_sha256: %x\n", sha256.Sum256([]byte(tokens[0]))) {
		t.Errorf("token printed %+v", first)
	}
	configure(tokens[0], "")
	s.env["SALTPROOF_CONFIG"] = "config.yaml"
	address := s.start(t)

	reload := func(message string, want [2]int) {
		t.Helper()
		self, _ := os.FindProcess(os.Getpid())
		if err := self.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
		s.await(t, message)
		for i, token := range tokens {
			if got := invoke(t.Context(), nil, "list", "--url", address, "--ca-file=cert.pem", "--token", token); got.code != want[i] {
				t.Errorf("after %q, token %d: %+v", message, i, got)
			}
		}
	}
	configure(tokens[1], ", alow: {}")
	reload("not reloaded", [2]int{0, 2})
	configure(tokens[1], "")
	reload("reloaded", [2]int{2, 0})
	configure(tokens[0], "")
	save(t, "key.pem", []byte("half written"))
	reload("not reloaded", [2]int{2, 0})
}

func TestServeStartsWithoutSaltAndPrunes(t *testing.T) {
	s := newServed(t)
	s.env["SALTPROOF_TOKEN"], s.env["SALTPROOF_UNCERTAIN_WAIT"] = "token", "1s"
	client := map[string]string{"SALTPROOF_TOKEN": "token"}
	t.Run("without Salt", func(t *testing.T) {
		client["SALTPROOF_URL"] = s.start(t)
		if got := invoke(t.Context(), client, "run", "--target=web1", "--sls=app", "--timeout=1s"); got.code != 3 {
			t.Errorf("got %+v", got)
		}
	})
	s.env["SALTPROOF_RETENTION"] = "2s" // only now, or the run might go before a slow client has read it
	client["SALTPROOF_URL"] = s.start(t)
	s.await(t, "old runs deleted")
	if got := invoke(t.Context(), client, "list", "--format=json"); got.out != "[]\n" {
		t.Errorf("got %+v", got)
	}
}
