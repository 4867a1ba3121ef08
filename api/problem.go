package api

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/api/internal/admit"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// problem is a refusal as RFC 9457 writes it.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
	Field  string `json:"field,omitempty"`
	Rule   string `json:"rule,omitempty"`

	// note is for the log alone, which never gets Detail: that may quote the request's secrets.
	note string
}

func (p *problem) Error() string { return p.Detail }

func refuse(status int, code, format string, args ...any) *problem {
	return &problem{Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

func (p *problem) withNote(note string) *problem {
	p.note = note
	return p
}

func invalid(field, format string, args ...any) error {
	return &ci.FieldError{Field: field, Message: fmt.Sprintf(format, args...)}
}

func documentError(err error) error { return invalid("", "%v", err) }

func badCursor() error { return invalid("cursor", "must be the next of an earlier page") }

func noSuchRun() *problem {
	return refuse(http.StatusNotFound, "not_found", "there is no such run, or it is another caller's")
}

// storeProblem keeps the database's own words, which may hold its address, from callers.
func storeProblem(err error) *problem {
	if errors.Is(err, store.ErrNotFound) {
		return noSuchRun()
	}
	if errors.Is(err, store.ErrUnreadable) {
		return refuse(http.StatusInternalServerError, "internal", "the run is damaged in the database; see the service's log").withNote(err.Error())
	}
	return refuse(http.StatusServiceUnavailable, "database_unavailable", "the database is unavailable; try again, and see the service's log").withNote(err.Error())
}

func saltProblem(err error) error {
	if errors.As(err, new(*ci.FieldError)) {
		return err
	}
	return refuse(http.StatusServiceUnavailable, "salt_unavailable", "Salt could not say which minions the target reaches: %v", err)
}

func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if field, ok := errors.AsType[*ci.FieldError](err); ok {
		p := refuse(http.StatusBadRequest, "invalid", "%v", field)
		p.Field = field.Field
		return p
	}
	if refusal, ok := errors.AsType[*auth.Refusal](err); ok {
		p := refuse(http.StatusForbidden, "forbidden", "%v", refusal)
		p.Field, p.Rule = refusal.Field, refusal.Rule
		if beyond, ok := errors.AsType[admit.BeyondLimit](err); ok {
			p.note = beyond.Note()
		}
		return p
	}
	if failed, ok := errors.AsType[admit.StoreError](err); ok {
		return storeProblem(failed.Err)
	}
	if failed, ok := errors.AsType[admit.SaltError](err); ok {
		return problemOf(saltProblem(failed.Err))
	}
	if failed, ok := errors.AsType[admit.ForgeError](err); ok {
		return refuse(http.StatusBadGateway, "forge_unavailable", "nothing was started; deliver the push again. The hook %v", failed).withNote(failed.Error())
	}
	switch {
	case errors.Is(err, store.ErrKeyReused):
		p := refuse(http.StatusUnprocessableEntity, "key_reused", "this Idempotency-Key started a different request; use a new key for each new run")
		p.Field = "Idempotency-Key"
		return p
	case errors.Is(err, store.ErrTooMany):
		return refuse(http.StatusTooManyRequests, "too_many_runs", "the limit on unfinished runs (max_unfinished) is reached; try again when some have ended")
	case errors.Is(err, admit.ErrOvertaken):
		return refuse(http.StatusConflict, "not_awaiting_approval", "%v", err)
	case errors.Is(err, store.ErrNotAwaiting):
		return refuse(http.StatusConflict, "not_awaiting_approval", "the run is not waiting for that approval: it has not got so far, needs none, has gone on, or has been canceled")
	case errors.Is(err, echo.ErrNotFound):
		return refuse(http.StatusNotFound, "no_route", "there is no such route; /openapi.yaml lists them")
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return refuse(http.StatusMethodNotAllowed, "no_route", "this route does not take that method; the Allow header says which it does")
	}
	return refuse(http.StatusInternalServerError, "internal", "the service failed; its log has the cause").withNote(err.Error())
}

// errDrop ends a request without a status, for when every status would mislead.
var errDrop = errors.New("connection dropped")

// answerError turns a handler's error into a problem, or a page for a browser. Once an answer has begun,
// or the service is stopping, it breaks the connection instead: half a report must not look like a whole one.
func (s *Server) answerError(err error, c echo.Context) {
	p, gone := problemOf(err), c.Request().Context().Err() != nil
	if gone && p.Status < http.StatusInternalServerError {
		s.recordProblem(c, p) // a client that disconnects is still audited
	}
	if gone || c.Response().Committed || errors.Is(err, errDrop) {
		if !gone {
			s.log.Error("answer broken off", "route", c.Path(), "run", runID(c), "error", p.note)
		}
		panic(http.ErrAbortHandler)
	}
	s.recordProblem(c, p)
	header := c.Response().Header()
	switch p.Status {
	case http.StatusUnauthorized:
		header.Set(echo.HeaderWWWAuthenticate, "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set(echo.HeaderRetryAfter, "5")
	}
	if fromBrowser(c) {
		s.sendErrorPage(c, p)
		return
	}
	header.Set(echo.HeaderContentType, "application/problem+json")
	_ = c.JSON(p.Status, p) // it fails only if the client has left
}
