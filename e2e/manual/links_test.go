package manual

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	heading  = regexp.MustCompile(`(?m)^#+ +(.*)`)
	codeSpan = regexp.MustCompile("``.*?``|`[^`]*`")
	link     = regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]]+\]: +|\b(?:src|href)=")([^)"\s]+)`)
	dropped  = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`)
)

// anchorsOf gives the anchors that GitHub and GitLab make of a page's headings.
func anchorsOf(page string) map[string]bool {
	prose, _ := Split(page)
	anchors := map[string]bool{}
	for _, found := range heading.FindAllStringSubmatch(prose, -1) {
		first := strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-")
		anchor := first
		for n := 1; anchors[anchor]; n++ {
			anchor = fmt.Sprint(first, "-", n)
		}
		anchors[anchor] = true
	}
	return anchors
}

func TestEveryRelativeLinkLeadsSomewhere(t *testing.T) {
	files, count := Files(t), 0
	for name, page := range files {
		if path.Ext(name) != ".md" {
			continue
		}
		prose, _ := Split(page)
		for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose, ""), -1) {
			if strings.Contains(found[1], ":") {
				continue
			}
			count++
			file, anchor, hasAnchor := strings.Cut(found[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := os.Stat(filepath.Join(Root(), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, found[1])
			} else if hasAnchor && !anchorsOf(files[target])[anchor] {
				t.Errorf("%s links to %s, but that page has no such heading", name, found[1])
			}
		}
	}
	if t.Logf("%d links", count); count < 100 {
		t.Errorf("found only %d links", count)
	}
}
