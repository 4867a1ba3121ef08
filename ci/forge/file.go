package forge

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"strings"
)

// SHA256 returns the digest, in hex, of a file's bytes in Git: for a file in Git LFS, of its
// pointer. found is false only if the forge listed the commit's directories and the file is
// not in them. It fails with [ErrNotAFile], and over 32 MiB with [ErrTooLarge].
func (p *Project) SHA256(ctx context.Context, commit, path string) (digest string, found bool, _ error) {
	file, found, err := p.findFile(ctx, commit, path)
	if !found {
		return "", false, p.explain("read "+path, err)
	}
	content, err := p.api.read(ctx, commit, file)
	if err == nil && !isBlob(file.id, content) {
		err = errors.New("the forge sent other bytes than the commit holds")
	}
	if err != nil {
		return "", false, p.explain("read "+path, err)
	}
	return fmt.Sprintf("%x", sha256.Sum256(content)), true, nil
}

// findFile walks down from the top directory. Asking for the path would not do: a 404 can
// also mean a bad token or an unknown commit, and GitHub follows symlinks.
func (p *Project) findFile(ctx context.Context, commit, file string) (_ entry, found bool, _ error) {
	if err := checkCommits(commit); err != nil {
		return entry{}, false, err
	}
	if !isCleanPath(file) {
		return entry{}, false, errors.New("it is not a path from the top of the repository")
	}
	at := topDirectory(commit)
	for name := range strings.SplitSeq(file, "/") {
		if at.hasType(modeFile) {
			return entry{}, false, nil
		}
		if !at.hasType(modeDirectory) {
			return entry{}, false, fmt.Errorf("%w: %s is a symlink or a submodule", ErrNotAFile, at.path)
		}
		listing, err := p.list(ctx, commit, at)
		if err != nil {
			return entry{}, false, err
		}
		if at, found = listing[path.Join(at.path, name)]; !found {
			return entry{}, false, nil
		}
	}
	if !at.hasType(modeFile) {
		return entry{}, false, ErrNotAFile
	}
	return at, true, nil
}

// isBlob reports whether Git gives content this id, which a proxy's login page or a recoded text would not get.
func isBlob(id string, content []byte) bool {
	hash := sha1.New()
	if len(id) == hex.EncodedLen(sha256.Size) {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", len(content))
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil)) == id
}
