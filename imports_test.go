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
// package imports only from lower ones.
var floors = map[string]float64{
	"internal/clock": 0,

	"pipeline": 1,

	"pipeline/pipelinetest": 1.5,
	"internal/budget":       1.5,
	"internal/check":        1.5,
	"internal/setting":      1.5,
	"internal/suggest":      1.5,

	"breaker": 2, "bulkhead": 2, "chaos": 2, "hedge": 2, "ratelimit": 2, "retry": 2, "timeout": 2,
	"coalesce": 2, "fallback": 2, "keyed": 2, "logging": 2, "otel": 2,

	"policies": 3,

	"adapters/internal/source": 3.5,
	"adapters/internal":        3.75,

	"adapters": 4, "dashboard": 4,

	"cmd": 5,

	// The rest is for tests, and so out of reach of all the above.
	"internal": 6,
}

// notProduct names the folders that have no floor. The product imports nothing from them.
var notProduct = []string{"benchmarks", "e2e", "examples", "testdata", "testsupport"}

func floorOf(pkg string) (float64, bool) {
	for ; pkg != "."; pkg = filepath.ToSlash(filepath.Dir(pkg)) {
		if floor, ok := floors[pkg]; ok {
			return floor, true
		}
	}
	return 0, false
}

func isWithin(pkg, root string) bool { return strings.HasPrefix(pkg+"/", root+"/") }

func isStandard(pkg string) bool {
	host, _, _ := strings.Cut(pkg, "/")
	return !strings.Contains(host, ".")
}

// moduleImports returns what each of this module's packages imports, outside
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
	for pkg, imports := range moduleImports(t) {
		floor, ok := floorOf(pkg)
		if !ok {
			t.Errorf("%s has no floor: give it one in this test", pkg)
		}
		if floor == floors["internal"] {
			continue
		}
		for _, imported := range imports {
			imported, ours := strings.CutPrefix(imported, module)
			if theirs, _ := floorOf(imported); ours && theirs >= floor && !isWithin(imported, pkg) {
				t.Errorf("%s, on floor %v, imports %s, on floor %v", pkg, floor, imported, theirs)
			}
		}
	}
}

func TestTheCoreAndTelemetryStandOnLittle(t *testing.T) {
	const api = "go.opentelemetry.io/otel"
	imports := moduleImports(t)
	for pkg, allowed := range map[string][]string{
		"pipeline": {"github.com/cenkalti/backoff/v4", module + "internal/clock"},
		"otel":     {module + "pipeline", api, api + "/attribute", api + "/codes", api + "/metric", api + "/trace"},
	} {
		for _, imported := range imports[pkg] {
			if !isStandard(imported) && !slices.Contains(allowed, imported) {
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
		if slices.Contains([]string{"adapters/seawallgrpc", "adapters/seawallredis", "cmd/seawall"}, pkg) {
			continue
		}
		if floor, _ := floorOf(pkg); floor == floors["internal"] {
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
