package ci

import (
	"io/fs"
	"regexp"
	"strings"
	"unicode"
)

const (
	maxFiles = 50 // Salt is asked for each one, before the work and after every wave
	maxPath  = 1024
	maxParts = 20 // of a path: Salt is also asked for each of its folders
)

var sha256Pattern = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

// checkFiles also puts the hashes in lower case.
func (r *Request) checkFiles(given fieldSet) *FieldError {
	switch files := r.Expect.Files; {
	case given["expect.files"] && len(files) == 0:
		return refuse("expect.files", "is empty, and would prove nothing; leave it out")
	case len(files) > maxFiles:
		return refuse("expect.files", "is over the limit of %d paths", maxFiles)
	}
	for _, name := range sortedKeys(r.Expect.Files) {
		switch hash := r.Expect.Files[name]; {
		case !isServedPath(name):
			return refuse(under("expect.files", name), `must be a path from the root of the saltenv, such as "app/init.sls": `+
				`no salt://, "..", backslash, "?" or "|", no "/", ":" or "-" at its start, and at most %d parts`, maxParts)
		case hash == nil:
		case !sha256Pattern.MatchString(*hash):
			return refuse(under("expect.files", name), "must be a SHA-256 of 64 hexadecimal digits, or null for a file that must be gone")
		default:
			*hash = strings.ToLower(*hash)
		}
	}
	return nil
}

// isServedPath reports whether Salt takes a path literally. It reads options after "?" and "|", finds nothing
// with "../", and hands a leading ":" or "-" to git, for which those have a meaning.
func isServedPath(name string) bool {
	return fs.ValidPath(name) && name != "." && len(name) <= maxPath && name == strings.TrimSpace(name) &&
		strings.Count(name, "/") < maxParts && name[0] != ':' && name[0] != '-' &&
		!strings.ContainsAny(name, `?|\`) && !strings.Contains(name, "../") && !strings.ContainsFunc(name, unicode.IsControl)
}
