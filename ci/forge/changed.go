package forge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxChangedDirectories bounds the calls of one comparison, which are about two for each.
const maxChangedDirectories = 100

// Changed returns the sorted paths below a directory, and starting from there, that differ between two commits:
// files, symlinks and submodules, under both names of a rename. If before is all zeros, that is every path.
// With changes in over 100 directories, it fails with [ErrTooLarge], and returns the paths found so far.
//
// It compares the commits' trees, so it is exact after a force push too, for as long as the
// forge keeps the old commit. The forges' own comparisons start from a merge base, or cut
// their lists short.
func (p *Project) Changed(ctx context.Context, before, after, dir string) ([]string, error) {
	const action = "compare two commits"
	if err := checkCommits(before, after); err != nil {
		return nil, p.explain(action, err)
	}
	c := comparison{project: p, before: before, after: after, prefix: strings.TrimLeft(path.Clean("/"+dir)+"/", "/")}
	old := topDirectory(before)
	if isNoCommit(before) {
		old = entry{}
	}
	err := c.compare(ctx, old, topDirectory(after))
	if err != nil && !errors.Is(err, ErrTooLarge) {
		return nil, p.explain(action, err)
	}
	slices.Sort(c.paths)
	return c.paths, p.explain(action, err)
}

type comparison struct {
	project       *Project
	before, after string
	prefix        string // empty, or ending in a slash
	directories   int
	paths         []string
}

// compare takes what one path was and is. A zero entry means that nothing is there.
func (c *comparison) compare(ctx context.Context, was, is entry) error {
	if was == is {
		return nil
	}
	for _, e := range []entry{was, is} {
		if name, inside := strings.CutPrefix(e.path, c.prefix); inside && e != (entry{}) && !e.hasType(modeDirectory) {
			c.paths = append(c.paths, name)
			break
		}
	}
	if !was.hasType(modeDirectory) && !is.hasType(modeDirectory) {
		return nil
	}
	c.directories++
	if c.directories > maxChangedDirectories {
		return fmt.Errorf("%w: over %d directories differ", ErrTooLarge, maxChangedDirectories)
	}
	old, err := c.children(ctx, c.before, was)
	if err != nil {
		return err
	}
	current, err := c.children(ctx, c.after, is)
	if err != nil {
		return err
	}
	both := map[string]entry{}
	maps.Copy(both, old)
	maps.Copy(both, current)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if !strings.HasPrefix(name, c.prefix) && !strings.HasPrefix(c.prefix, name+"/") {
			continue
		}
		if err := c.compare(ctx, old[name], current[name]); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) children(ctx context.Context, commit string, e entry) (map[string]entry, error) {
	if !e.hasType(modeDirectory) {
		return nil, nil
	}
	return c.project.list(ctx, commit, e)
}
