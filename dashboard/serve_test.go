package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/seawall-go/seawall/dashboard"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestItServesUnderAnyPrefix(t *testing.T) {
	h := dashboard.New(newRegistry(t), dashboard.WithTitle("shop"))
	for _, mounted := range []http.Handler{h, http.StripPrefix("/debug/seawall", h), http.StripPrefix("/debug/seawall/", h)} {
		page := get(mounted, "/debug/seawall/")
		testkit.Equal(t, "the page's type", page.Header().Get("Content-Type"), "text/html; charset=utf-8")
		contains(t, page.Body, "<title>Seawall</title>")
		for _, path := range []string{"/debug/seawall/state.json", "/debug/seawall/?file=state.json"} {
			w := get(mounted, path)
			testkit.Equal(t, "the state's type", w.Header().Get("Content-Type"), "application/json")
			document(w.Body.Bytes()).has(t, "version", "1", "title", "shop", "overrides", "false")
		}
	}
}

func TestThePageNeedsNothingFromOutsideUnderAStrictPolicy(t *testing.T) {
	h := dashboard.New(newRegistry(t))
	links := regexp.MustCompile(`(?:src|href)="([^"]*)"`).FindAllStringSubmatch(get(h, "/").Body.String(), -1)
	if len(links) == 0 {
		t.Fatal("the page has no links")
	}
	for _, link := range links {
		w := get(h, "/"+link[1])
		if !strings.HasPrefix(link[1], "?file=") || w.Code != http.StatusOK || w.Header().Get("Content-Type") == "" {
			t.Errorf("%s: status %d, headers %v", link[1], w.Code, w.Header())
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: the policy is %q", link[1], policy)
		}
	}
	for _, file := range []string{"missing.js", "../dashboard.go", ".", "/"} {
		testkit.Equal(t, file, get(h, "/?file="+file).Code, http.StatusNotFound)
	}
}

type stalledViewer struct {
	http.ResponseWriter
	resume chan struct{}
}

func (v stalledViewer) Write(b []byte) (int, error) {
	<-v.resume
	return len(b), nil
}

func TestAStalledViewerHoldsUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t)
		p, h := register(t, r, "crm", touchy()), dashboard.New(r)
		viewer := stalledViewer{httptest.NewRecorder(), make(chan struct{})}
		defer close(viewer.resume)
		go h.ServeHTTP(viewer, httptest.NewRequest(http.MethodGet, "/state.json", nil))
		synctest.Wait()

		testkit.Repeat(t.Context(), p, 10, testkit.Fail)
		register(t, r, "mail")
		stateOf(h).first().has(t, "calls.rejected", "9")
	})
}
