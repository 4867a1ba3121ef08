package verdict

import (
	"regexp"
	"strings"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// hashTemplate has the master print what cp.hash_file says of each path. That is the hash by which a
// minion decides whether its own copy is current. The function cannot be called directly: from gitfs's
// cache it returns bytes, on which salt-api fails the call and breaks every client's event stream.
//
// It asks for each of a path's folders first, and stops at one that is a file. Asked for a path below a
// file, gitfs puts a folder in that file's place in its cache, and can no longer serve it.
const hashTemplate = `{% for chain in paths %}{% for p in chain %}{% set h = salt.cp.hash_file(p, saltenv) %}{% if h and loop.last %}{{ h }}{% elif h %}{% break %}{% endif %}{% endfor %};{% endfor %}`

// HashCall gives the keyword arguments of the runner salt.cmd that asks for the hashes of served files.
func HashCall(saltenv string, names []string) map[string]any {
	paths := make([][]string, len(names))
	for i, name := range names {
		for parts, n := strings.Split(name, "/"), 1; n <= len(parts); n++ {
			paths[i] = append(paths[i], "salt://"+strings.Join(parts[:n], "/"))
		}
	}
	return map[string]any{"fun": "slsutil.renderer", "default_renderer": "jinja", "string": hashTemplate, "paths": paths, "saltenv": saltenv}
}

var printedHash = regexp.MustCompile(`^\{'hash_type': '(\w+)', 'hsum': b?'([0-9a-f]+)'\}$`)

// ServedHashes reads the return of a HashCall for n files: for each its SHA-256, or "" if the master
// serves nothing there. If the return does not show that, problem says why.
func ServedHashes(ret wire.Return, n int) (hashes []string, problem string) {
	text := strings.TrimSpace(wire.Text(ret.Value))
	problem = "the master gave no hashes: " + text[strings.LastIndex(text, "\n")+1:]
	if hashes = strings.Split(text, ";"); ret.Success == nil || flaggedFailure(ret) != nil || len(hashes) != n+1 || hashes[n] != "" {
		return nil, problem
	}
	for i, printed := range hashes {
		switch match := printedHash.FindStringSubmatch(printed); {
		case printed == "":
		case match == nil:
			return nil, problem
		case match[1] != "sha256":
			return nil, "the master's hash_type is " + match[1] + ". Set it to sha256, which is Salt's default."
		default:
			hashes[i] = match[2]
		}
	}
	return hashes[:n], ""
}
