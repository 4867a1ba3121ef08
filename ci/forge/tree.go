package forge

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"sync"
)

// entry is one name in a Git tree. A commit's top directory has an empty path and the commit's id.
type entry struct {
	path, id string
	// mode is Git's, in octal. The forges differ in leading zeros.
	mode string
}

const (
	modeType      = 0o170000
	modeDirectory = 0o040000
	modeFile      = 0o100000
)

func topDirectory(commit string) entry { return entry{id: commit, mode: "040000"} }

func (e entry) hasType(kind uint64) bool {
	mode, _ := strconv.ParseUint(e.mode, 8, 32)
	return mode&modeType == kind
}

func (e entry) child(name, id, mode string) entry {
	return entry{path: path.Join(e.path, name), id: id, mode: mode}
}

var errLongDirectory = fmt.Errorf("%w: the forge does not list all of a directory", ErrTooLarge)

// list returns a directory's entries by path. The caller must not change the map.
func (p *Project) list(ctx context.Context, commit string, dir entry) (map[string]entry, error) {
	if listing, ok := p.listings.get(dir); ok {
		return listing, nil
	}
	entries, err := p.api.list(ctx, commit, dir)
	if err != nil {
		return nil, err
	}
	// Git keeps no empty directory. Before 17.7, this is GitLab's answer for what it does not find.
	if len(entries) == 0 {
		return nil, errors.New("the forge lists no files there")
	}
	listing := make(map[string]entry, len(entries))
	for _, e := range entries {
		if !objectID.MatchString(e.id) || e.mode == "" {
			return nil, errors.New("the forge's answer is not a list of files")
		}
		listing[e.path] = e
	}
	p.listings.put(dir, listing)
	return listing, nil
}

// maxCachedEntries keeps the cache to a few MiB.
const maxCachedEntries = 20_000

// listingCache saves listing the same directories again for each file of a push.
// A directory's id is a digest of its content, so nothing in it goes stale.
type listingCache struct {
	mu       sync.Mutex
	listings map[entry]map[string]entry
	entries  int
}

func (c *listingCache) get(dir entry) (map[string]entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	listing, ok := c.listings[dir]
	return listing, ok
}

func (c *listingCache) put(dir entry, listing map[string]entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listings == nil || c.entries+len(listing) > maxCachedEntries {
		c.listings, c.entries = map[entry]map[string]entry{}, 0
	}
	c.listings[dir] = listing
	c.entries += len(listing)
}
