package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/internal/spool"
)

// send answers with a body of this request's own. render must not use the echo.Context, which it may outlive.
func (s *Server) send(c echo.Context, status int, contentType string, render func(io.Writer) error) error {
	return s.sendShared(c, status, contentType, c.Request(), func(_ context.Context, w io.Writer, _ func()) error { return render(w) })
}

// sendJSON answers 200 with a value that may be large.
func (s *Server) sendJSON(c echo.Context, value any) error {
	return s.send(c, http.StatusOK, echo.MIMEApplicationJSON, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// sendShared answers with a body that is rendered once for all who ask under its key while it is being
// sent. The rendering never waits for a client, so a slow client holds nothing that it needed.
func (s *Server) sendShared(c echo.Context, status int, contentType string, key any, render func(ctx context.Context, w io.Writer, withdraw func()) error) error {
	body, leave := s.bodies.join(key, func(ctx context.Context, withdraw func()) *spool.Spool {
		return spool.Start(ctx, s.log, func(w io.Writer) (err error) {
			defer func() {
				if cause := recover(); cause != nil { // net/http recovers only the request's own goroutine
					err = problemOf(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
				}
				if err != nil {
					withdraw()
				}
			}()
			if err := render(ctx, w, withdraw); err != nil {
				return storeProblem(err)
			}
			return nil
		})
	})
	defer leave()
	ctx, stop := withGrace(c.Request().Context())
	defer stop()

	// Without chunks, only its length shows that a body is whole. nginx speaks HTTP/1.0 to its upstreams by default.
	await := body.AwaitEnd
	if c.Request().ProtoAtLeast(1, 1) {
		await = body.AwaitStart
	}
	size, err := await(ctx)
	if err != nil {
		return err
	}
	if size != spool.Unknown {
		c.Response().Header().Set(echo.HeaderContentLength, strconv.FormatInt(size, 10))
	}
	c.Response().Header().Set(echo.HeaderContentType, contentType)
	c.Response().WriteHeader(status)
	return body.CopyTo(ctx, c.Response())
}

// withGrace gives a context that ends shutdownGrace after the request's does.
func withGrace(request context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(request))
	forget := context.AfterFunc(request, func() { time.AfterFunc(shutdownGrace, cancel) })
	return ctx, func() { forget(); cancel() }
}

const writeTimeout = time.Minute

// timedWriter cuts off a client that stops reading, without limiting how long one may wait. The
// deadline is lifted between writes, because HTTP/2 enforces it on an idle stream too.
type timedWriter struct{ http.ResponseWriter }

func (w timedWriter) Write(p []byte) (int, error) {
	w.startTimeout()
	defer w.setDeadline(time.Time{})
	return w.ResponseWriter.Write(p)
}

// FlushError is what http.ResponseController calls.
func (w timedWriter) FlushError() error {
	w.startTimeout()
	defer w.setDeadline(time.Time{})
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w timedWriter) startTimeout() { w.setDeadline(time.Now().Add(writeTimeout)) }

func (w timedWriter) setDeadline(at time.Time) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(at) // if this fails, so does the write
}
