package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
)

var sqliteDialect = dialect{
	now:      `CAST(unixepoch('subsec') * 1000 AS INTEGER)`,
	jsonEach: "json_each",
	position: "instr",
}

const (
	busyTimeout      = "busy_timeout(5000)"
	emptyLogInterval = 2 * time.Second
)

func (s *Store) openSQLite(ctx context.Context, name string) (err error) {
	defer func() { err = wrapError("open the SQLite database "+name, err) }()
	s.dialect, s.writeLock = sqliteDialect, make(chan struct{}, 1)
	path, err := createFile(name)
	if err != nil {
		return err
	}
	if err := s.lockFile(ctx, path); err != nil {
		return err
	}
	s.writer, err = s.connectSQLite(path, 1, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)",
		"foreign_keys(ON)", "secure_delete(ON)", "temp_store(MEMORY)")
	if err != nil {
		return err
	}
	if err := s.migrate(ctx, goose.DialectSQLite3, "sqlite"); err != nil {
		return err
	}
	// A restored backup often comes with a wider mode.
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Chmod(path+suffix, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.log.Warn("others may be able to read the database", "error", err)
		}
	}
	// Holding the file's lock proves that every earlier owner is dead.
	if _, err := s.exec(ctx, `UPDATE leases SET expires_at = 0; UPDATE outbox SET held_until = 0`); err != nil {
		return err
	}
	if s.reader, err = s.connectSQLite(path, 4, "query_only(ON)"); err != nil {
		return err
	}
	if s.pinger, err = s.connectSQLite(path, 1, "query_only(ON)"); err != nil {
		return err
	}
	s.erased.Store(true) // the last process may have died before it could empty the log
	s.background(s.emptyLogAfterErasures)
	return nil
}

// createFile makes the file private from the start, and gives its one true path, so that a
// symbolic link does not get a lock of its own.
func createFile(name string) (string, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return "", err
		}
		file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return "", err
		}
		if err := file.Close(); err != nil {
			return "", err
		}
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a file: name one, such as saltproof.db")
	}
	return filepath.EvalSymlinks(path)
}

// lockFile keeps other processes out. The system drops the lock when its holder dies.
func (s *Store) lockFile(ctx context.Context, path string) error {
	lock := flock.New(path+".lock", flock.SetPermissions(0o600))
	// A process that was killed a moment ago may not be quite gone.
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := lock.TryLockContext(brief, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("another saltproof process is using it: stop that one first, or use PostgreSQL to run several replicas")
	}
	if err == nil {
		s.cleanups = append(s.cleanups, lock.Unlock)
	}
	return err
}

func (s *Store) connectSQLite(path string, connections int, pragmas ...string) (*sql.DB, error) {
	query := url.Values{"_pragma": append(pragmas, busyTimeout), "_txlock": {"immediate"}}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	connector, err := sqlite.NewConnector(address.String())
	if err != nil {
		return nil, err
	}
	return s.pool(preparingConnector{connector}, connections), nil
}

// emptyLogAfterErasures empties the write-ahead log soon after a run ends. secure_delete zeroes
// the erased secrets, but the log keeps the earlier versions of their pages.
func (s *Store) emptyLogAfterErasures(ctx context.Context) {
	for tick := time.Tick(emptyLogInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if s.erased.Swap(false) && s.withWriter(ctx, s.emptyLog) != nil {
			s.erased.Store(true)
		}
	}
}

func (s *Store) emptyLog(ctx context.Context) (err error) {
	// This holds up verdicts, so it does not wait for a long reader such as a backup.
	if _, err := s.writer.ExecContext(ctx, "PRAGMA busy_timeout(20)"); err != nil {
		return err
	}
	var busy, pages, moved int
	err = s.writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &pages, &moved)
	if err == nil && busy != 0 {
		err = fmt.Errorf("a reader still needs %d pages of the log", pages-moved)
	}
	_, restoreErr := s.writer.ExecContext(ctx, "PRAGMA "+busyTimeout)
	return errors.Join(err, restoreErr)
}
