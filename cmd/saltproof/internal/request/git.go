package request

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

const (
	gitNoFile      = "000000"
	gitRegularFile = "100" // and its permissions. Salt follows a link, and does not serve a submodule.
)

// filesSince gives expect.files for what differs between a revision and HEAD in a folder of a checkout,
// and a note if that is not all of it. It reads git's own copies, which are what gitfs serves: those in
// the folder may have other line endings, or edits.
func filesSince(dir, revision string) (files object, note string, err error) {
	base, err := baseOf(dir, revision)
	if err != nil {
		return nil, "", err
	}
	var listing bytes.Buffer
	if err := git(&listing, dir, "diff-tree", "-r", "-z", "--no-renames", "--relative", base, "HEAD"); err != nil {
		return nil, "", err
	}
	blobs := map[string]string{} // empty for a file that is gone
	for fields := strings.Split(listing.String(), "\x00"); len(fields) >= 2; fields = fields[2:] {
		// ":OLD_MODE NEW_MODE OLD_BLOB NEW_BLOB STATUS", and then the path
		if change := strings.Fields(fields[0]); change[1] == gitNoFile {
			blobs[fields[1]] = ""
		} else if strings.HasPrefix(change[1], gitRegularFile) {
			blobs[fields[1]] = change[3]
		}
	}
	chosen, more := ci.ChooseFiles(slices.Collect(maps.Keys(blobs)))
	files = object{}
	for _, name := range chosen {
		if blobs[name] == "" {
			files[name] = nil // it must be gone
			continue
		}
		hash := sha256.New()
		if err := git(hash, dir, "cat-file", "blob", blobs[name]); err != nil {
			return nil, "", err
		}
		files[name] = hex.EncodeToString(hash.Sum(nil))
	}
	switch {
	case len(chosen) == 0:
		note = fmt.Sprintf("No file that can be proved has changed in %s since %s, so there is none to prove.", dir, revision)
	case more > 0:
		note = fmt.Sprintf("%d files have changed since %s. %d of them will be proved, SLS files first.", len(chosen)+more, revision, len(chosen))
	}
	return files, note, nil
}

// baseOf gives the id of what HEAD is compared with. For a new branch or tag, a forge names a revision of
// zeros: every file is then new.
func baseOf(dir, revision string) (string, error) {
	var id strings.Builder
	if revision == "" {
		return "", errors.New("the revision is empty; is a CI variable unset?")
	}
	if err := git(io.Discard, dir, "cat-file", "-e", "HEAD:./"); err != nil {
		return "", fmt.Errorf("%s is not a folder of a git checkout's last commit; set --states-dir (%w)", dir, err)
	}
	args := []string{"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"}
	if len(revision) >= 40 && strings.Trim(revision, "0") == "" {
		args = []string{"hash-object", "-t", "tree", "--stdin"}
	}
	if git(&id, dir, args...) != nil {
		return "", fmt.Errorf("the checkout has no commit %q; if it is shallow, fetch more of its history", revision)
	}
	return strings.TrimSpace(id.String()), nil
}

func git(out io.Writer, dir string, args ...string) error {
	var complaint strings.Builder
	cmd := exec.Command("git", append([]string{"-C", dir}, args...)...)
	cmd.Stdout, cmd.Stderr = out, &complaint
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("git %s: %s", args[0], strings.TrimSpace(err.Error()+" "+complaint.String()))
	}
	return nil
}
