package seawall_test

import (
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/seawall-go/seawall/"

// floors gives each package's height, or that of the folder that it is in. A
// package imports only from lower floors, from its own subfolders, and, if it
// is internal, from the internal packages that share its entry.
var floors = map[string]int{
	"internal": 0,

	"pipeline": 1,

	"pipeline/pipelinetest": 2, "internal/check": 2, "internal/health": 2, "internal/incident": 2, "internal/routing": 2,

	"breaker": 3, "bulkhead": 3, "chaos": 3, "failover": 3, "hedge": 3, "ratelimit": 3, "retry": 3, "timeout": 3,
	"coalesce": 3, "fallback": 3, "keyed": 3, "logging": 3, "otel": 3,

	"policies": 4, "adapters/internal": 4,

	"adapters": 5, "dashboard": 5,

	"cmd": 6,
}

// notProduct names the folders that have no floor. The product imports nothing from them.
var notProduct = []string{"benchmarks", "e2e", "examples", "testdata", "testsupport"}

// floorOf also returns the entry of floors that pkg comes under, or "" if there is none.
func floorOf(pkg string) (floor int, entry string) {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if floor, ok := floors[pkg]; ok {
			return floor, pkg
		}
	}
	return 0, ""
}

func isWithin(pkg, root string) bool { return strings.HasPrefix(pkg+"/", root+"/") }

func isStandard(pkg string) bool {
	host, _, _ := strings.Cut(pkg, "/")
	return !strings.Contains(host, ".")
}

// moduleImports returns what each package of the product imports, outside
// its tests. It reads the files itself so that go test's cache notices changes.
func moduleImports(t *testing.T) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS("."), ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || dir == "." {
			return err
		}
		if slices.Contains(notProduct, entry.Name()) || entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		if sources, _ := filepath.Glob(filepath.Join(dir, "*.go")); len(sources) == 0 {
			return nil
		}
		pkg, err := build.ImportDir(dir, 0)
		if len(pkg.GoFiles) > 0 {
			imports[dir] = pkg.Imports
		}
		return err
	})
	if err != nil || len(imports["pipeline"]) == 0 {
		t.Fatalf("reading the packages: found %d, error %v", len(imports), err)
	}
	return imports
}

func TestImportsPointOnlyDown(t *testing.T) {
	product := moduleImports(t)
	for pkg, imports := range product {
		floor, entry := floorOf(pkg)
		if entry == "" {
			t.Errorf("%s has no floor: give it one in this test", pkg)
		}
		for _, imported := range imports {
			imported, ours := strings.CutPrefix(imported, module)
			theirFloor, theirEntry := floorOf(imported)
			_, isProduct := product[imported]
			switch {
			case !ours:
			case !isProduct:
				t.Errorf("%s imports %s, which is not part of the product", pkg, imported)
			case isWithin(imported, pkg), entry == theirEntry && path.Base(entry) == "internal":
			case theirFloor >= floor:
				t.Errorf("%s, on floor %d, imports %s, on floor %d", pkg, floor, imported, theirFloor)
			}
		}
	}
}

func TestTheCoreAndTelemetryStandOnLittle(t *testing.T) {
	const api = "go.opentelemetry.io/otel"
	imports := moduleImports(t)
	for pkg, allowed := range map[string][]string{
		"pipeline": {"github.com/cenkalti/backoff/v4"},
		"otel":     {module + "pipeline", api, api + "/attribute", api + "/codes", api + "/metric", api + "/trace"},
	} {
		for _, imported := range imports[pkg] {
			if !isStandard(imported) && !isWithin(imported, module+"internal") && !slices.Contains(allowed, imported) {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
}

// compiledFor returns every package that pkg needs.
func compiledFor(t *testing.T, pkg string) []string {
	t.Helper()
	moduleImports(t) // for go test's cache
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()
	compiled := strings.Fields(string(out))
	if err != nil || !slices.Contains(compiled, path.Join(module, pkg)) {
		t.Fatalf("go list: got %d packages, error %v", len(compiled), err)
	}
	return compiled
}

func TestGoGetOfTheModuleFetchesAllThatItsPackagesNeed(t *testing.T) {
	fetched := compiledFor(t, ".")
	for pkg := range moduleImports(t) {
		if isWithin(pkg, "adapters/seawallgrpc") || isWithin(pkg, "adapters/seawallredis") || isWithin(pkg, "cmd") {
			continue
		}
		for _, needed := range compiledFor(t, "./"+pkg) {
			if !isStandard(needed) && !strings.HasPrefix(needed, module) && !slices.Contains(fetched, needed) {
				t.Errorf("%s needs %s: import it in doc.go", pkg, needed)
			}
		}
	}
}

func TestAProgramThatUsesOnlyPoliciesCompilesNoClientOrSDK(t *testing.T) {
	for _, pkg := range compiledFor(t, "./policies") {
		for _, heavy := range []string{
			"google.golang.org/grpc", "google.golang.org/protobuf", "github.com/redis",
			"go.opentelemetry.io/otel/sdk", "go.opentelemetry.io/otel/exporters", "testing",
		} {
			if isWithin(pkg, heavy) {
				t.Errorf("policies compiles %s", pkg)
			}
		}
	}
}

func TestTheRootRequiresNoClient(t *testing.T) {
	requirements, err := os.ReadFile("go.mod")
	if err != nil {
		t.Fatal(err)
	}
	for _, client := range []string{"grpc", "protobuf", "redis"} {
		if strings.Contains(string(requirements), client) {
			t.Errorf("go.mod mentions %s: that would raise its version for every user", client)
		}
	}
}
