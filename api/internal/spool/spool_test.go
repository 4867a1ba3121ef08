package spool

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func content(size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = 'a' + byte(rand.N(26))
	}
	return data
}

func TestABodyComesBackWholeWithOrWithoutATemporaryFolder(t *testing.T) {
	folder := t.TempDir()
	for _, usable := range []bool{true, false} {
		t.Setenv("TMPDIR", map[bool]string{true: folder, false: filepath.Join(folder, "missing")}[usable])
		for _, size := range []int{0, 1, blockSize, blockSize + 1, 3 * blockSize, 5*blockSize + 7} {
			var log strings.Builder
			want := content(size)
			s := Start(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), func(w io.Writer) (err error) {
				for piece := range slices.Chunk(want, 100_000) {
					_, err = w.Write(piece)
				}
				return err
			})
			for range 2 {
				var got bytes.Buffer
				if err := s.CopyTo(t.Context(), &got); err != nil || !bytes.Equal(got.Bytes(), want) {
					t.Errorf("got %d of %d bytes: %v", got.Len(), size, err)
				}
			}
			if got, err := s.AwaitEnd(t.Context()); err != nil || got != int64(size) {
				t.Errorf("the size of %d bytes is %d: %v", size, got, err)
			}
			if warned := strings.Contains(log.String(), "TMPDIR"); warned != (!usable && size > blockSize) {
				t.Errorf("%d bytes, usable folder %v: the log has %q", size, usable, &log)
			}
			if left, _ := os.ReadDir(folder); len(left) > 0 {
				t.Errorf("a crash would leave %v", left)
			}
		}
	}
}

func TestAReaderStartsEarlyAndLearnsOfALateError(t *testing.T) {
	broken, fail := errors.New("broken"), make(chan struct{})
	s := Start(t.Context(), slog.Default(), func(w io.Writer) error {
		_, _ = w.Write(content(2 * blockSize))
		<-fail
		return broken
	})
	if size, err := s.AwaitStart(t.Context()); size != Unknown || err != nil {
		t.Errorf("at the start: %d, %v", size, err)
	}
	close(fail)
	if err := s.CopyTo(t.Context(), io.Discard); !errors.Is(err, broken) {
		t.Errorf("the copy ended with %v", err)
	}
	if _, err := s.AwaitStart(t.Context()); !errors.Is(err, broken) {
		t.Errorf("a late reader got %v", err)
	}
}

func TestTheWritingStopsWhenNobodyReads(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	leave()
	s := Start(ctx, slog.Default(), func(w io.Writer) error {
		_, err := w.Write(content(2 * blockSize))
		return err
	})
	if _, err := s.AwaitEnd(t.Context()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
