package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// recipeTests has, for a page of recipes, the folder of the tests that run them.
var recipeTests = map[string]string{
	filepath.Join(root, "docs/connect/sdks.md"):    "../sdks",
	filepath.Join(root, "docs/operate/service.md"): "../service",
}

func TestEveryRecipeIsTheCodeThatItsTestRuns(t *testing.T) {
	for _, b := range blocks(t, "go") {
		if dir := recipeTests[b.page]; dir != "" && !strings.Contains(sourcesIn(t, dir), b.code) {
			t.Errorf("%v is in no file under %s", b, dir)
		}
	}
}

func sourcesIn(t *testing.T, dir string) string {
	t.Helper()
	var all strings.Builder
	files := os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(files, path)
		all.Write(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}
