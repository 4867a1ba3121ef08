package saltclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/go-resty/resty/v2"

	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	asJSON = "application/json"
	asYAML = "application/x-yaml"
)

// format is how an answer is asked for and read.
type format struct {
	accept string
	read   func(io.Reader) (wire.Value, error)
}

var wholeJSON = format{asJSON, readWhole(wire.Parse)}

func readWhole(parse func([]byte) (wire.Value, error)) func(io.Reader) (wire.Value, error) {
	return func(in io.Reader) (wire.Value, error) {
		body, err := io.ReadAll(in)
		if err != nil {
			return wire.Value{}, err
		}
		return parse(body)
	}
}

// post gives the first item of the "return" list in which salt-api wraps every answer.
func (c *Client) post(ctx context.Context, path, token string, as format, body any) (wire.Value, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return wire.Value{}, fail(Unknown, "the command cannot be written as JSON: %v", err)
	}
	request := c.http.R().SetDoNotParseResponse(true).SetBody(encoded).SetHeader("Content-Type", asJSON).SetHeader("Accept", as.accept)
	if token != "" {
		request.SetHeader("X-Auth-Token", token)
	}
	response, err := c.send(ctx, request, http.MethodPost, path)
	if err != nil {
		return wire.Value{}, err
	}
	defer func() { _ = response.RawBody().Close() }()
	in := &answerBody{Reader: response.RawBody()}
	if response.StatusCode() != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(in, 64<<10))
		return wire.Value{}, refusal(response.StatusCode(), said)
	}
	reply, err := as.read(in)
	if answer := reply.Get("return.0"); err == nil && answer.Exists() {
		return answer, nil
	}
	if cause := cmp.Or(in.broke, ctx.Err()); cause != nil {
		return wire.Value{}, connectionBroke(cause)
	}
	return wire.Value{}, fail(Unknown, "the answer (%.40s) is not salt-api's: is a proxy answering in its place?",
		response.Header().Get("Content-Type"))
}

// answerBody tells an answer that broke off from one that cannot be read.
type answerBody struct {
	io.Reader
	broke error
}

func (b *answerBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		b.broke = err
	}
	return n, err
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
