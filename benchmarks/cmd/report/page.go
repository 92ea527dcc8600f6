package main

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"text/template"

	"github.com/klauspost/cpuid/v2"
)

//go:embed performance.md.tmpl
var pageText string

type results struct {
	serial, parallel []timedRow
	outages          outages
	toolbox          toolboxTables
	fleet            *fleetTables
}

// page is what the template is given.
type page struct {
	Machine, Peers  string
	Rounds          int
	Sample          string
	Targets, Losses table
	Overhead        string
	Outages         outages
	Toolbox         toolboxTables
	Fleet           *fleetTables
}

func (r results) write(folder string) error {
	rows := slices.Concat(r.serial, r.parallel)
	targets, err := targetTable(rows)
	if err != nil {
		return err
	}
	var text strings.Builder
	err = template.Must(template.New("page").Parse(pageText)).Execute(&text, page{
		Machine: fmt.Sprintf("%d cores of %s, %s/%s, %s",
			runtime.GOMAXPROCS(0), strings.TrimSpace(cpuid.CPU.BrandName), runtime.GOOS, runtime.GOARCH, runtime.Version()),
		Peers: peerVersions(), Rounds: *rounds, Sample: sample.String(),
		Targets: targets, Losses: losses(rows), Overhead: overheadTables(rows),
		Outages: r.outages, Toolbox: r.toolbox, Fleet: r.fleet,
	})
	if err != nil {
		return err
	}

	images, path := filepath.Join(folder, "images"), filepath.Join(folder, "performance.md")
	if err := os.MkdirAll(images, 0o755); err != nil {
		return err
	}
	if err := writeChart(filepath.Join(images, "overhead.svg"), overheadPanels(r.serial)); err != nil {
		return err
	}
	if err := writeCostChart(filepath.Join(images, costChart), r.outages.runs); err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(strings.TrimSpace(text.String())+"\n"), 0o644); err != nil {
		return err
	}
	fmt.Printf("\n%v\n", targets)
	progress("wrote %s and its charts", path)
	return nil
}

func peerVersions() string {
	var versions []string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			for _, peer := range []string{"failsafe-go", "gobreaker", "go-retryablehttp", "go-zero", "aegis"} {
				if strings.Contains(module.Path, peer) {
					versions = append(versions, peer+" "+module.Version)
				}
			}
		}
	}
	return strings.Join(versions, ", ")
}
