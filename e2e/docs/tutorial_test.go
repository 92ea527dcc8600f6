package docs_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// tutorial is the page whose Go blocks make up one program.
var tutorial = filepath.Join(root, "docs", "getting-started.md")

var fileName = regexp.MustCompile(`^// (\w+\.go)\n`)

// The test does as the reader does: it saves each block under its name, and runs
// the program wherever the page shows its output.
func TestGettingStartedPrintsWhatItShows(t *testing.T) {
	sources, runs := map[string]string{}, 0
	for _, b := range fenced.FindAllStringSubmatch(pages(t)[tutorial], -1) {
		language, text := b[1], b[2]
		if language == "go" {
			name := fileName.FindStringSubmatch(text)
			if name == nil {
				t.Fatalf("a block does not begin with its file's name:\n%s", text)
			}
			sources[filepath.Join("shop", name[1])] = text
		}
		if _, want, isRun := strings.Cut(text, "$ go run .\n"); isRun {
			runs++
			if got := goCommand(t, "run", "-overlay", overlayOf(t, sources), "./shop"); got != want {
				t.Errorf("run %d printed:\n%s\nThe page shows:\n%s", runs, got, want)
			}
		}
	}
	if runs == 0 {
		t.Error("the page runs nothing")
	}
}

// overlayOf returns a file for go's -overlay flag, which puts each source at its
// path under this package's folder.
func overlayOf(t *testing.T, sources map[string]string) string {
	t.Helper()
	scratch := t.TempDir()
	write := func(name string, data []byte) string {
		file := filepath.Join(scratch, strings.ReplaceAll(name, string(filepath.Separator), "-"))
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = write(path, []byte(source))
	}
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": replace})
	return write("overlay.json", overlay)
}
