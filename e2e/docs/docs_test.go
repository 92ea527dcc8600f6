// Package docs_test checks the README and the pages under docs.
package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/seawall-go/seawall/policies"
)

const root = "../.."

// pages returns the text of every Markdown file, by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "benchmarks/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			texts[path] = string(text)
		}
	}
	return texts
}

// A block is fenced code in a page.
type block struct {
	page string
	line int
	code string
}

func (b block) String() string { return fmt.Sprintf("%s:%d", filepath.Base(b.page), b.line) }

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)[^\n]*\n(.*?)^ *```$")

func blocks(t *testing.T, language string) []block {
	t.Helper()
	var found []block
	for page, text := range pages(t) {
		for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
			if text[at[2]:at[3]] == language {
				found = append(found, block{page, 1 + strings.Count(text[:at[4]], "\n"), text[at[4]:at[5]]})
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("found no %s in the docs", language)
	}
	return found
}

func TestEveryPolicyFileLoads(t *testing.T) {
	for _, b := range blocks(t, "yaml") {
		if strings.HasPrefix(b.code, "version:") {
			files := fstest.MapFS{"policies.yaml": {Data: []byte(b.code)}}
			if _, err := policies.New(policies.WithFS(files, "policies.yaml")); err != nil {
				t.Errorf("%v: %v", b, err)
			}
		}
	}
}

var (
	link       = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	inlineCode = regexp.MustCompile("`[^`\n]*`")
	notInSlug  = regexp.MustCompile(`[^\w -]`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	all := pages(t)
	for page, text := range all {
		prose := inlineCode.ReplaceAllString(fenced.ReplaceAllString(text, ""), "")
		for _, l := range link.FindAllStringSubmatch(prose, -1) {
			target := page
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(page), l[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if l[2] != "" && !hasHeading(all[target], l[2]) {
				t.Errorf("%s: %s has no heading #%s", page, target, l[2])
			}
		}
	}
}

func hasHeading(text, slug string) bool {
	for _, h := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == slug {
			return true
		}
	}
	return false
}

func TestTheIndexListsEveryPage(t *testing.T) {
	all, docs := pages(t), filepath.Join(root, "docs")
	for page := range all {
		name, inDocs := strings.CutPrefix(filepath.ToSlash(page), filepath.ToSlash(docs)+"/")
		if inDocs && name != "README.md" && !strings.Contains(all[filepath.Join(docs, "README.md")], "]("+name+")") {
			t.Errorf("docs/README.md has no link to %s", name)
		}
	}
}
