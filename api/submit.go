package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/runner"
	"github.com/saltproof/saltproof/ci/store"
)

func (s *Server) submit(c echo.Context) error {
	submission, err := s.admit(c)
	if err != nil {
		return err
	}
	run, joined, err := s.create(c.Request().Context(), submission)
	if errors.Is(err, errDrop) {
		s.audit(c, "submit", "note", "the database went away while the run was being stored; it may exist")
	}
	if err != nil {
		return err
	}
	c.Set(runKey, run.ID)
	s.audit(c, "submit", "work", run.Request.Title(), "test", run.Request.Test, "joined", joined)

	header := c.Response().Header()
	header.Set(echo.HeaderLocation, s.baseURL(c)+"/v1/runs/"+run.ID)
	header.Set("Saltproof-Run-Token", s.auth.RunToken(identity(c), run.ID))
	if prefersAsync(c.Request().Header) {
		header.Set("Preference-Applied", "respond-async")
		err = s.sendRun(c, http.StatusAccepted, runJSON, run)
	} else {
		err = s.verdict(c)
	}
	if err != nil {
		// The run exists, and curl --retry would answer a 5xx by starting another.
		return fmt.Errorf("%w: %s", errDrop, problemOf(err).note)
	}
	return nil
}

// admit reads a request and checks it against the caller's rules. It stores and publishes nothing.
func (s *Server) admit(c echo.Context) (runner.Submission, error) {
	id := identity(c)
	submission := runner.Submission{Caller: id.Caller}
	body, err := readBody(c)
	if err != nil {
		return submission, err
	}
	if submission.IdempotencyKey, err = idempotencyKey(c.Request().Header); err != nil {
		return submission, err
	}
	if body, err = document.JSON(body); err != nil {
		return submission, documentError(err)
	}
	if submission.Request, err = ci.ParseRequest(body); err != nil {
		return submission, err
	}
	if err = id.MaySubmit(submission.Request); err == nil && id.Limited() {
		err = s.fixFleet(c.Request().Context(), id, &submission)
	}
	if err != nil {
		p := problemOf(err)
		return submission, p.withNote(mask.New(nil, submission.Request).Text(cmp.Or(p.note, p.Detail)))
	}
	return submission, nil
}

func documentError(err error) error { return invalid("", "%v", err) }

// fixFleet records the minions that the work may reach, so that a grain which changes after the check
// changes nothing.
func (s *Server) fixFleet(ctx context.Context, id auth.Identity, submission *runner.Submission) (err error) {
	if submission.IdempotencyKey != "" {
		// A retry must find its run even if Salt is unreachable by now, or the target matches other minions.
		known, err := s.store.HasKey(ctx, id.Caller, submission.IdempotencyKey)
		if err != nil {
			return storeProblem(err)
		}
		if known {
			submission.Fleet, submission.FinallyFleet = []string{}, []string{} // nobody, were the run pruned just now
			return nil
		}
	}
	if submission.Fleet, err = s.fleet(ctx, id, "target", &submission.Request); err != nil {
		return err
	}
	submission.FinallyFleet, err = s.fleet(ctx, id, "finally.target", submission.Request.Finally)
	return err
}

func (s *Server) fleet(ctx context.Context, id auth.Identity, field string, req *ci.Request) ([]string, error) {
	if req == nil || !req.Kind.Targeted() {
		return nil, nil
	}
	minions, err := s.runner.Resolve(ctx, *req)
	if err != nil {
		return nil, saltProblem(err)
	}
	if err := id.MayReach(field, minions); err != nil {
		beyond := slices.DeleteFunc(slices.Clone(minions), id.Reaches)
		return nil, problemOf(err).withNote(fmt.Sprintf("the target reaches %d beyond the limit: %s", len(beyond), strings.Join(beyond[:min(len(beyond), 10)], " ")))
	}
	return list(minions), nil // nil would mean no limit
}

const (
	createPatience = 10 * time.Second
	retryPause     = 500 * time.Millisecond
)

// create stores the run. A commit whose answer was lost still made a run, and to answer 503 then
// would have it deployed twice. So there is always a key, and after an error a second attempt
// under it finds out what happened.
func (s *Server) create(ctx context.Context, submission runner.Submission) (run ci.Run, joined bool, err error) {
	// Before any commit, a 503 is certain to be true. Ping does not queue behind other requests, and
	// has a longer limit of its own than /readyz gives it: a slow database is no reason to refuse a run.
	if err := s.store.Ping(ctx); err != nil {
		return run, false, storeProblem(err)
	}
	callersKey := submission.IdempotencyKey
	if callersKey == "" {
		submission.IdempotencyKey = uuid.NewString()
	}
	for attempt, start := 1, time.Now(); ; attempt++ {
		// A client that hangs up does not interrupt the commit.
		commit, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		run, joined, err = s.runner.Submit(commit, submission)
		cancel()
		switch {
		case err == nil:
			return run, joined && callersKey != "", nil
		case errors.Is(err, store.ErrKeyReused):
			p := refuse(http.StatusUnprocessableEntity, "key_reused", "this Idempotency-Key started a different request; use a new key for each new run")
			p.Field = "Idempotency-Key"
			return run, false, p
		case errors.Is(err, store.ErrTooMany):
			return run, false, refuse(http.StatusTooManyRequests, "too_many_runs", "the limit on unfinished runs (max_unfinished) is reached; try again when some have ended")
		case attempt > 1 && s.surelyAbsent(ctx, submission):
			return run, false, storeProblem(err)
		case time.Since(start) > createPatience || !pause(ctx, retryPause):
			return run, false, fmt.Errorf("%w: %w", errDrop, err)
		}
	}
}

func (s *Server) surelyAbsent(ctx context.Context, submission runner.Submission) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	known, err := s.store.HasKey(ctx, submission.Caller, submission.IdempotencyKey)
	return err == nil && !known
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
