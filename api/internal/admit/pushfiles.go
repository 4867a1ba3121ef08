package admit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/sync/errgroup"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/forge"
)

const (
	forgePatience = 20 * time.Second
	readsAtOnce   = 4
)

// ForgeError is a failure to read the hook's repository, after which nothing was started.
type ForgeError struct{ Err error }

func (e ForgeError) Error() string { return e.Err.Error() }
func (e ForgeError) Unwrap() error { return e.Err }

// askForge waits out a forge's passing faults, since most forges do not deliver a push again by themselves.
func askForge[T any](ctx context.Context, ask func() (T, error)) (answer T, err error) {
	_, _ = backoff.Retry(ctx, func() (any, error) { // the last try's own answer is kept
		if answer, err = ask(); isTemporary(err) {
			return nil, err
		}
		return nil, nil
	}, backoff.WithMaxElapsedTime(forgePatience))
	if err != nil {
		return answer, ForgeError{err}
	}
	return answer, nil
}

func isTemporary(err error) bool {
	failure, ok := errors.AsType[*forge.Error](err)
	return ok && failure.Temporary
}

// files gives expect.files for a push, if the hook can read its repository, and says what that leaves unproved.
func (d Delivery) files(ctx context.Context, earlier []ci.Run) (files ci.Files, warnings []string, err error) {
	if d.hook.Repository == nil || !d.hook.Request.Kind.AppliesStates() {
		return nil, nil, nil
	}
	names, whole, err := d.chooseFiles(ctx, earlier)
	if err != nil {
		return nil, nil, err
	}
	if files, err = d.hashes(ctx, names); !whole || len(files) < len(names) {
		warnings = []string{fmt.Sprintf("Only %d files are checked. Other changes are past a limit, are not plain files with plain names, or could not be compared.", len(files))}
	}
	return files, warnings, err
}

// chooseFiles gives the files that have changed since the hook's last run or its last pass, and those of its runs
// since that pass: the master may have stopped fetching at any of them. If that is none, it gives some of all the files.
func (d Delivery) chooseFiles(ctx context.Context, earlier []ci.Run) (names []string, whole bool, err error) {
	since := func(commit string) ([]string, error) {
		return askForge(ctx, func() ([]string, error) {
			return d.hook.Repository.Changed(ctx, commit, d.push.After, d.hook.StatesDir)
		})
	}
	changed, err := since(d.push.Before)
	lastPass := slices.IndexFunc(earlier, func(run ci.Run) bool { return run.Passed })
	for i, run := range earlier {
		if (i == 0 || i == lastPass) && run.Push.After != d.push.Before && !isTemporary(err) {
			older, olderErr := since(run.Push.After)
			changed, err = append(changed, older...), cmp.Or(olderErr, err)
		}
	}
	if isTemporary(err) { // after any other error, as when a force push has dropped a commit, the rest must do
		return nil, false, err
	}
	var unproved []string
	for i := 0; i < len(earlier) && !earlier[i].Passed; i++ {
		unproved = slices.AppendSeq(unproved, maps.Keys(earlier[i].Request.Expect.Files))
	}
	names, more := ci.ChooseFiles(changed, unproved)
	whole = err == nil && more == 0
	if len(names) > 0 {
		return names, whole, nil
	}
	all, err := since(strings.Repeat("0", len(d.push.After)))
	if names, _ = ci.ChooseFiles(all); len(names) == 0 || isTemporary(err) {
		return nil, false, cmp.Or[error](err, &ci.FieldError{Field: "states_dir", Message: "has no files in the pushed commit; check the hook's configuration"})
	}
	return names, whole, nil
}

// hashes leaves out what is not a plain file or is too large to read. It gives nil for no files.
func (d Delivery) hashes(ctx context.Context, names []string) (files ci.Files, _ error) {
	var mu sync.Mutex
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	for _, name := range names {
		reads.Go(func() error {
			hash, err := askForge(ctx, func() (*string, error) {
				digest, found, err := d.hook.Repository.SHA256(ctx, d.push.After, path.Join(d.hook.StatesDir, name))
				if !found {
					return nil, err
				}
				return &digest, err
			})
			if errors.Is(err, forge.ErrNotAFile) || errors.Is(err, forge.ErrTooLarge) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			if files == nil {
				files = ci.Files{}
			}
			files[name] = hash
			return err
		})
	}
	err := reads.Wait()
	return files, err
}
