package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

const resultsFolder = "benchmarks/results"

// results is all that the pages are written from. A section that has never been
// measured is nil.
type results struct {
	Timings     *timings
	Fleet       *fleetResults
	Simulations *simulations
	Incidents   *incidents
}

// load reads the results that are saved in the checkout at root.
func load(root string) (r results, err error) {
	if _, err := os.Stat(filepath.Join(root, "benchmarks", "cmd", "report")); err != nil {
		return r, fmt.Errorf("%w: run from the root of the checkout", err)
	}
	folder := filepath.Join(root, resultsFolder)
	err = errors.Join(
		loadSection(folder, "timings", &r.Timings), loadSection(folder, "fleet", &r.Fleet),
		loadSection(folder, "simulations", &r.Simulations), loadSection(folder, "incidents", &r.Incidents))
	return r, err
}

func (r results) save(root string) error {
	folder := filepath.Join(root, resultsFolder)
	return errors.Join(
		saveSection(folder, "timings", r.Timings), saveSection(folder, "fleet", r.Fleet),
		saveSection(folder, "simulations", r.Simulations), saveSection(folder, "incidents", r.Incidents))
}

func loadSection[T any](folder, name string, section **T) error {
	path := filepath.Join(folder, name+".json")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(text, section); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func saveSection[T any](folder, name string, section *T) error {
	if section == nil {
		return nil
	}
	text, err := json.Marshal(section)
	if err != nil {
		return fmt.Errorf("saving %s: %w", name, err)
	}
	return writeFile(filepath.Join(folder, name+".json"), string(text)+"\n")
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

func machine() string {
	return fmt.Sprintf("%d cores of %s, %s/%s, %s",
		runtime.GOMAXPROCS(0), strings.TrimSpace(cpuid.CPU.BrandName), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// versions names the version of each peer that this program was built with.
func versions(peers ...string) string {
	var found []string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, peer := range peers {
			for _, module := range info.Deps {
				if strings.Contains(module.Path, peer) {
					found = append(found, peer+" "+module.Version)
				}
			}
		}
	}
	return strings.Join(found, ", ")
}
