package panics_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/internal/panics"
)

func TestCodeThatAlwaysPanicsDoesNotFloodTheLog(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))

	var logger panics.Logger
	for range 100 {
		func() {
			defer logger.Recover("callback")
			panic("boom")
		}()
	}
	if lines := strings.Count(log.String(), "\n"); lines != 7 {
		t.Errorf("got %d lines, want 7", lines)
	}
	for _, want := range []string{"in=callback count=64 panic=boom", "panics_test.go"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q:\n%s", want, &log)
		}
	}
}
