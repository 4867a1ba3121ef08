// Package spool keeps a body that is written once, at full speed, and read by any number of readers,
// each at its own. A reader costs one block of memory, however large the body is.
package spool

import (
	"context"
	"io"
	"log/slog"

	"github.com/klauspost/compress/zstd"
)

// blockSize is what each reader holds. Smaller blocks compress less well.
const blockSize = 16 << 10

// Blocks are compressed because the temporary folder is often in memory itself. Neither call can fail with these options.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2), zstd.WithWindowSize(blockSize))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(2))
)

// Spool is one body. All but its last block are in a temporary file, so a small body needs none.
type Spool struct {
	first *block

	// The writer's own, until done is closed.
	last    *block
	pending []byte
	size    int64
	file    tempFile

	done chan struct{}
	err  error
}

// block is a node of a linked list.
type block struct {
	ready  chan struct{} // closed once the rest is set
	stored func(buffer []byte) ([]byte, error)
	next   *block // nil after the last whole block: the rest of the body is in pending
}

// Start calls write in a goroutine. The spool can be read until ctx ends, which also stops write.
func Start(ctx context.Context, log *slog.Logger, write func(io.Writer) error) *Spool {
	first := &block{ready: make(chan struct{})}
	s := &Spool{first: first, last: first, file: tempFile{log: log}, done: make(chan struct{})}
	go func() {
		s.err = write(writer{ctx, s})
		close(s.done)
		close(s.last.ready)
		context.AfterFunc(ctx, s.file.remove)
	}()
	return s
}

type writer struct {
	ctx context.Context
	*Spool
}

func (w writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(w.pending) == blockSize {
			if err := w.ctx.Err(); err != nil {
				return len(p) - len(rest), err
			}
			w.storeBlock()
		}
		n := min(len(rest), blockSize-len(w.pending))
		w.pending = append(w.pending, rest[:n]...)
		w.size += int64(n)
		rest = rest[n:]
	}
	return len(p), nil
}

func (s *Spool) storeBlock() {
	b := s.last
	b.stored, b.next = s.file.store(compressor.EncodeAll(s.pending, nil)), &block{ready: make(chan struct{})}
	s.last, s.pending = b.next, s.pending[:0]
	close(b.ready)
}

// Unknown is the size of a body that is still being written.
const Unknown = -1

// AwaitStart waits until there is something to read. It gives the size if the writing has ended.
func (s *Spool) AwaitStart(ctx context.Context) (size int64, err error) {
	if err := await(ctx, s.first.ready); err != nil {
		return 0, err
	}
	select {
	case <-s.done:
		return s.size, s.err
	default:
		return Unknown, nil
	}
}

// AwaitEnd waits until the writing has ended.
func (s *Spool) AwaitEnd(ctx context.Context) (size int64, err error) {
	if err := await(ctx, s.done); err != nil {
		return 0, err
	}
	return s.size, s.err
}

// CopyTo writes the body from its start, and waits for what is still to come. It is nil only if all
// of the body was made and written.
func (s *Spool) CopyTo(ctx context.Context, w io.Writer) error {
	var compressed, plain []byte
	for b := s.first; ; b = b.next {
		err := await(ctx, b.ready)
		if err != nil {
			return err
		}
		if b.next == nil {
			break
		}
		if compressed, err = b.stored(compressed); err != nil {
			return err
		}
		if plain, err = decompressor.DecodeAll(compressed, plain[:0]); err != nil {
			return err
		}
		if _, err := w.Write(plain); err != nil {
			return err
		}
	}
	if s.err != nil {
		return s.err
	}
	_, err := w.Write(s.pending)
	return err
}

func await(ctx context.Context, ready <-chan struct{}) error {
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
