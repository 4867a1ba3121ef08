package store

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
)

func TestUnusableSettings(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes.txt")
	text := bytes.Repeat([]byte("not a database\n"), 100)
	check(t, os.WriteFile(notes, text, 0o644))
	for database, want := range map[string]string{
		"":                                    "path of a SQLite file or a postgres:// URL",
		"mysql://ci:hunter2@127.0.0.1/runs":   "path of a SQLite file or a postgres:// URL",
		"host=127.0.0.1 password=hunter2":     "path of a SQLite file or a postgres:// URL",
		"postgres://ci:hunter2%zz@127.0.0.1/": "percent-encode the password",
		dir:                                   "it is not a file",
		notes:                                 "not a database",
	} {
		_, err := Open(t.Context(), Config{Database: database})
		mentions(t, err, want)
		equal(t, strings.Contains(err.Error(), "hunter2"), false)
	}
	after, err := os.ReadFile(notes)
	check(t, err)
	equal(t, after, text)
}

func TestFilesArePrivate(t *testing.T) {
	d := site{Config: Config{Database: filepath.Join(t.TempDir(), "new folder", "50% #1?.db")}}
	for range 2 {
		s := d.open(t)
		create(t, s, newRun(ci.Request{}))
		for _, suffix := range []string{"", "-wal", "-shm", ".lock"} {
			info, err := os.Stat(d.Database + suffix)
			check(t, err)
			equal(t, info.Mode().Perm(), 0o600)
		}
		check(t, s.Close())
		check(t, os.Chmod(d.Database, 0o644)) // as a restored backup may be
		d.first = nil
	}
}

func TestErasedSecretsLeaveTheFiles(t *testing.T) {
	t.Parallel()
	d, run := sqliteSite(t), newRun(ci.Request{})
	s := d.open(t)
	found := func() bool {
		var content []byte
		for _, suffix := range []string{"-wal", ""} {
			part, err := os.ReadFile(d.Database + suffix)
			check(t, err)
			content = append(content, part...)
		}
		return bytes.Contains(content, []byte("SECRET"))
	}
	_, lease, _, err := s.Create(t.Context(), New{Run: run, Sealed: bytes.Repeat([]byte("SECRET"), 5000)})
	check(t, err)
	check(t, s.Save(t.Context(), lease, Update{Checkpoint: []byte("SECRET")}))
	eventually(t, "the log is emptied after start-up", func() bool {
		info, err := os.Stat(d.Database + "-wal")
		return err == nil && info.Size() == 0
	})
	check(t, s.Save(t.Context(), lease, Update{Checkpoint: []byte("another SECRET"), Amendments: map[int][]byte{1: []byte("SECRET")},
		Journal: [][]byte{[]byte("SECRET"), bytes.Repeat([]byte("SECRET"), 5000)}}))
	equal(t, found(), true)
	check(t, s.Save(t.Context(), lease, Update{Run: ended(run, ci.Passed)}))
	eventually(t, "the secrets are gone", func() bool { return !found() })
}

func TestFullDatabase(t *testing.T) {
	s, ctx, run := sqliteSite(t).open(t), t.Context(), newRun(ci.Request{})
	lease := create(t, s, run)
	execute(t, s, `PRAGMA max_page_count = 1`) // no more pages than it has
	verdict := Update{Run: ended(run, ci.Passed), Results: fleetResults(500), Events: []ci.Event{{At: noon}}, Notify: []string{"ops"}}
	mentions(t, s.Save(ctx, lease, verdict), "full")
	large := New{Run: newRun(ci.Request{Target: strings.Repeat(rand.Text(), 1000)}), Key: "job-7"}
	_, _, _, err := s.Create(ctx, large)
	mentions(t, err, "full")

	equal(t, get(t, s, run.ID), run)
	equal(t, []int{count(t, s, "runs"), count(t, s, "results"), count(t, s, "events"), count(t, s, "outbox")}, []int{1, 0, 0, 0})
	equal(t, len(renew(t, s, lease)), 1)

	execute(t, s, `PRAGMA max_page_count = 1000000`)
	check(t, s.Save(ctx, lease, verdict))
	equal(t, readResults(t, s.Results(ctx, run.ID, ""), nil), verdict.Results)
	_, _, joined, err := s.Create(ctx, large)
	check(t, err)
	equal(t, joined, false)
}

func TestOneProcessAtATime(t *testing.T) {
	const variable = "STORE_TEST_HOLD_DATABASE"
	if database := os.Getenv(variable); database != "" {
		s := (&site{Config: Config{Database: database, Lease: time.Hour}}).open(t)
		check(t, s.Save(t.Context(), create(t, s, fullRun("orphan")), Update{Checkpoint: []byte("published")}))
		finish(t, s, fullRun("untold"), ci.Failed, "ops")
		take(t, s, "ops")
		fmt.Println("holding")
		_, err := io.Copy(io.Discard, os.Stdin) // until killed, or the parent is gone
		check(t, err)
		return
	}
	t.Parallel()
	d := sqliteSite(t)
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestOneProcessAtATime$")
	holder.Env = append(os.Environ(), variable+"="+d.Database)
	_, err := holder.StdinPipe()
	check(t, err)
	output, err := holder.StdoutPipe()
	check(t, err)
	check(t, holder.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	equal(t, line, "holding\n")

	link := filepath.Join(t.TempDir(), "link.db")
	check(t, os.Symlink(d.Database, link))
	_, err = Open(t.Context(), Config{Database: link})
	mentions(t, err, "another saltproof process is using it")

	check(t, holder.Process.Kill())
	mentions(t, holder.Wait(), "killed")
	s := d.open(t)
	equal(t, claim(t, s), []Claimed{{Run: fullRun("orphan"), Lease: Lease{"orphan", 2}, Checkpoint: []byte("published")}})
	equal(t, take(t, s, "ops").RunID, "untold")
}
