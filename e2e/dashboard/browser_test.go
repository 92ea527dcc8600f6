// Package dashboard_test drives the dashboard's page in Chromium.
package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/e2e/internal/program"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestMain(m *testing.M) {
	fleettest.Quiet()
	testkit.Main(m)
}

const patience = time.Minute

// A tab fails its test on any console error or warning that was not expected.
type tab struct {
	t   *testing.T
	ctx context.Context

	console  []chromedp.ConsoleMessage
	expected []string
}

func newTab(t *testing.T) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program.Find(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience), chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it will not start otherwise
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &tab{t: t, ctx: ctx}
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		listening.Wait()
		for _, m := range b.console {
			if !slices.ContainsFunc(b.expected, func(text string) bool { return strings.Contains(m.Text, text) }) {
				t.Errorf("console: %v", m)
			}
		}
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleWarning || m.IsException() {
				b.console = append(b.console, m)
			}
		}
	})
	return b
}

// serve returns the URL of a new server on loopback. Call it before newTab, so
// that the server outlives the page.
func serve(t *testing.T, h http.Handler) string {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func (b *tab) expectInConsole(text string) { b.expected = append(b.expected, text) }

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	v, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return v
}

// call sends one of the browser's own commands.
func call[Params, Result any](b *tab, command cdp.Command[Params, Result], params Params) {
	b.t.Helper()
	if _, err := chromedp.Call(b.ctx, command, params); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) open(url string) {
	b.t.Helper()
	run(b, chromedp.Navigate(url))
	b.waitForText("#connection", "Live")
}

func (b *tab) click(selector string) {
	b.t.Helper()
	run(b, chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) press(keys string) {
	b.t.Helper()
	run(b, chromedp.KeyEvent(keys))
}

func (b *tab) emulate(width, height int64, scheme string, options ...chromedp.EmulateViewportOption) {
	b.t.Helper()
	run(b, chromedp.EmulateViewport(width, height, options...))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
}

// waitFor waits until a JavaScript expression is true.
func (b *tab) waitFor(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !run(b, chromedp.Evaluate[bool]("Boolean("+expression+")")); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nThe page says:\n%s", expression, run(b, chromedp.Evaluate[string]("document.body.innerText")))
		}
	}
}

// waitForText waits until the first match of selector is visible, and has each text.
func (b *tab) waitForText(selector string, texts ...string) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf("(e => e?.checkVisibility() && %s.every(text => e.innerText.includes(text)))(document.querySelector(%s))",
		literal(texts), literal(selector)))
}

func (b *tab) waitForCount(selector string, n int) {
	b.t.Helper()
	b.waitFor(fmt.Sprintf("document.querySelectorAll(%s).length === %d", literal(selector), n))
}

func literal[T string | []string](v T) string {
	text, _ := json.Marshal(v) // strings always encode
	return string(text)
}

func rowOf(name string) string { return fmt.Sprintf(".row[data-name=%q]", name) }
