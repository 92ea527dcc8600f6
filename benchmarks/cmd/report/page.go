package main

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"
)

//go:embed *.tmpl
var templateFiles embed.FS

var templates = template.Must(template.ParseFS(templateFiles, "*.tmpl"))

// write saves the results under root, with the pages and charts made from them.
func (r results) write(root string) error {
	if err := r.save(root); err != nil {
		return err
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return err
	}
	pages, err := r.pages(string(readme))
	if err != nil {
		return err
	}
	for path, text := range pages {
		if err := writeFile(filepath.Join(root, path), text); err != nil {
			return err
		}
	}
	images := filepath.Join(root, "docs", "images")
	if r.Incidents != nil {
		if err := writeCostChart(filepath.Join(images, "incidents.svg"), r.Incidents); err != nil {
			return err
		}
	}
	if panels := overheadPanels(r.Rows()); len(panels) > 0 {
		return writeChart(filepath.Join(images, "overhead.svg"), panels)
	}
	return nil
}

// pages returns the text of each page, by its path from the root. Of the README,
// only what stands between markers changes.
func (r results) pages(readme string) (_ map[string]string, err error) {
	render := func(name string) string {
		var text strings.Builder
		if failed := templates.ExecuteTemplate(&text, name, r); failed != nil {
			err = failed
		}
		return strings.TrimSpace(text.String()) + "\n"
	}
	for _, part := range []string{"incidents", "cost"} {
		begin, end := "<!-- "+part+": written by benchmarks/cmd/report -->\n", "<!-- end of "+part+" -->"
		before, rest, _ := strings.Cut(readme, begin)
		_, after, ok := strings.Cut(rest, end)
		if !ok {
			return nil, fmt.Errorf("README.md lacks the markers %q and %q", begin, end)
		}
		readme = before + begin + "\n" + render(part) + "\n" + end + after
	}
	pages := map[string]string{
		"README.md":            readme,
		"docs/performance.md":  render("performance.md.tmpl"),
		"benchmarks/README.md": render("benchmarks.md.tmpl"),
	}
	return pages, err
}

// Rows returns every row that has been timed.
func (r results) Rows() timedRows {
	if r.Timings == nil {
		return nil
	}
	return r.Timings.Rows
}

// Targets returns those of every section that has been measured.
func (r results) Targets() (all targets) {
	if r.Incidents != nil {
		all = append(all, r.Incidents.Targets...)
	}
	if r.Simulations != nil {
		all = append(all, r.Simulations.Targets...)
	}
	if r.Timings != nil {
		all = append(all, r.Timings.Targets()...)
	}
	return all
}
