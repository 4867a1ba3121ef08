// Package manual reads the README, the docs, the packaging and the templates, for the tests of their examples and links.
package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// Root is the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Files gives the text of each file, by its path from the Root.
func Files(t testing.TB) map[string]string {
	files, root := map[string]string{}, os.DirFS(Root())
	pages, _ := fs.Glob(root, "*.md")
	for _, start := range append(pages, "docs", "packaging", "templates") {
		err := fs.WalkDir(root, start, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := fs.ReadFile(root, path)
			files[path] = string(data)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

// Block is fenced code.
type Block struct{ Language, Text string }

var fence = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```")

// Split gives a Markdown page without its fenced code, and that code without the fence's indentation.
func Split(page string) (prose string, blocks []Block) {
	for _, found := range fence.FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, Block{found[2], strings.ReplaceAll("\n"+found[3], "\n"+found[1], "\n")[1:]})
	}
	return fence.ReplaceAllString(page, ""), blocks
}
