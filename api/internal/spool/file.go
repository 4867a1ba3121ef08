package spool

import (
	"bytes"
	"log/slog"
	"os"
	"slices"
)

// tempFile holds blocks. Where it cannot be made or is full they stay in memory, since a caller
// must get its verdict even then.
type tempFile struct {
	log    *slog.Logger
	file   *os.File
	size   int64
	linked bool // it still has a name
	err    error
}

// store keeps data, and gives a function that reads it into a buffer.
func (f *tempFile) store(data []byte) (read func(buffer []byte) ([]byte, error)) {
	at, length := f.size, len(data)
	if f.err == nil {
		if f.err = f.write(data); f.err != nil {
			f.log.Warn("a large answer is held in memory, as it cannot be written to a temporary file; check TMPDIR", "error", f.err)
		}
	}
	if f.err != nil {
		kept := bytes.Clone(data)
		return func(buffer []byte) ([]byte, error) { return append(buffer[:0], kept...), nil }
	}
	return func(buffer []byte) ([]byte, error) {
		buffer = slices.Grow(buffer[:0], length)[:length]
		_, err := f.file.ReadAt(buffer, at)
		return buffer, err
	}
}

func (f *tempFile) write(data []byte) (err error) {
	if f.file == nil {
		if f.file, err = os.CreateTemp("", "saltproof-answer-"); err != nil {
			return err
		}
		// Without a name, not even kill -9 leaves it behind. Windows removes no open file.
		f.linked = os.Remove(f.file.Name()) != nil
	}
	f.size += int64(len(data))
	_, err = f.file.Write(data)
	return err
}

// remove ignores errors, as nobody needs the content any more.
func (f *tempFile) remove() {
	if f.file != nil {
		_ = f.file.Close()
	}
	if f.linked {
		_ = os.Remove(f.file.Name())
	}
}
