package dashboard_test

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

// The page of seawall simulate is here for the browser's sake.
func TestASimulationsPageStandsAloneAndKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	const name = `</title><img src=x onerror=alert(1)>"orders`
	dir := t.TempDir()
	file, page := filepath.Join(dir, "<u>service.yaml"), filepath.Join(dir, "report.html")
	text := fmt.Sprintf("version: 1\npipelines:\n  %q:\n    extends: standard\n    breaker: {open_for: 60s}\n", name)
	testkit.Is(t, os.WriteFile(file, []byte(text), 0o600))
	simulate := exec.CommandContext(t.Context(), "go", "run", "./cmd/seawall", "simulate", file, "--rate", "20", "--html", page)
	simulate.Dir = "../.."
	if out, err := simulate.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	b := newTab(t)
	run(b, chromedp.Navigate((&url.URL{Scheme: "file", Path: page}).String()))
	b.waitForText("h1", name+" does worse than standard")
	b.waitForText(".culprit", "breaker.open_for: 1m0s", "<u>service.yaml:5")
	b.waitForCount("img, u, script", 0)
	b.waitForCount("section svg", 3*29)
	b.waitFor(`performance.getEntriesByType("resource").length === 0`)
	b.lookEveryWay("simulation", chromedp.CaptureScreenshot())

	b.click(`.culprit a[href="#down"]`)
	b.waitFor(`Math.abs(document.querySelector("#down").getBoundingClientRect().top) < 100`)
	b.waitForText("#down .finding", "refuses calls for", "after it is over")
	b.waitFor(`(([ours, standard]) => ours > 1.3 * standard)([...document.querySelectorAll("#down path.refused")].map(p => p.getBoundingClientRect().width))`)
	b.waitFor(`["served", "held", "failed", "refused"].every(fate => document.querySelector("path." + fate).getBoundingClientRect().height > 0)`)
	run(b, chromedp.Evaluate[chromedp.Void](`document.querySelectorAll("main > :not(.legend, #down, #surge)").forEach(e => e.remove())`))
	b.lookEveryWay("timelines", chromedp.CaptureScreenshot())
}
