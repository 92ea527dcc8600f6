package docs_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// importPaths maps package names to paths, for blocks that have no imports.
func importPaths(t *testing.T) map[string]string {
	t.Helper()
	paths := map[string]string{
		"backoff":   "github.com/cenkalti/backoff/v4",
		"codes":     "google.golang.org/grpc/codes",
		"grpc":      "google.golang.org/grpc",
		"insecure":  "google.golang.org/grpc/credentials/insecure",
		"keepalive": "google.golang.org/grpc/keepalive",
		"pgconn":    "github.com/jackc/pgx/v5/pgconn",
		"pgx":       "github.com/jackc/pgx/v5",
		"pgxpool":   "github.com/jackc/pgx/v5/pgxpool",
		"stdlib":    "github.com/jackc/pgx/v5/stdlib",
		"metadata":  "google.golang.org/grpc/metadata",
		"metric":    "go.opentelemetry.io/otel/metric",
		"redis":     "github.com/redis/go-redis/v9",
		"sdkmetric": "go.opentelemetry.io/otel/sdk/metric",
		"sdktrace":  "go.opentelemetry.io/otel/sdk/trace",
		"status":    "google.golang.org/grpc/status",
		"trace":     "go.opentelemetry.io/otel/trace",
	}
	for p := range strings.FieldsSeq(goCommand(t, "list", "-e", "github.com/seawall-go/seawall/...", "std")) {
		skip := strings.Contains(p, "internal") || strings.Contains(p, "/examples/") ||
			strings.Contains(p, "/benchmarks/") || strings.Contains(p, "/e2e/")
		if name := path.Base(p); !skip && paths[name] == "" {
			paths[name] = p
		}
	}
	return paths
}

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	var problems strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = &problems
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, &problems)
	}
	return string(out)
}

// asFile returns a block as a Go file whose errors point at the page. A block
// is a whole file already, or top-level declarations with no imports.
func asFile(b block, paths map[string]string) string {
	code := fmt.Sprintf("//line %v\n%s", b, b.code)
	if _, err := parser.ParseFile(token.NewFileSet(), "", b.code, parser.PackageClauseOnly); err == nil {
		return code
	}
	head := "package snippet\n"
	file, _ := parser.ParseFile(token.NewFileSet(), "", head+b.code, 0)
	imported := map[string]bool{}
	ast.Inspect(file, func(n ast.Node) bool {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			if x, ok := selector.X.(*ast.Ident); ok && x.Obj == nil && paths[x.Name] != "" && !imported[x.Name] {
				imported[x.Name] = true
				head += fmt.Sprintf("import %s %q\n", x.Name, paths[x.Name])
			}
		}
		return true
	})
	return head + code
}

// Each block is built as a package of this module, through an overlay.
func TestEveryGoBlockCompiles(t *testing.T) {
	paths, sources := importPaths(t), map[string]string{}
	var packages []string
	for i, b := range blocks(t, "go") {
		if b.page == tutorial || recipeTests[b.page] != "" { // they compile together, or in their tests
			continue
		}
		name := fmt.Sprint("snippet", i)
		sources[filepath.Join(name, "snippet.go")] = asFile(b, paths)
		packages = append(packages, "./"+name)
	}
	goCommand(t, append([]string{"build", "-overlay", overlayOf(t, sources)}, packages...)...)
}
