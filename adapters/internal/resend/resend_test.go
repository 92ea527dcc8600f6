package resend_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"

	"github.com/seawall-go/seawall/adapters/internal/resend"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

func TestOnlyWhatIsSafeIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			idempotent, neverRan bool
			sends                int
		}{{true, false, 4}, {true, true, 4}, {false, true, 4}, {false, false, 1}} {
			twice := func() *pipeline.Pipeline {
				return testkit.Build(t, pipeline.New("dep").Idempotent(false).Use(retry.New(retry.Config{MaxAttempts: 2})))
			}
			outer, adapters, sends := twice(), twice(), 0
			_ = outer.Do(t.Context(), func(ctx context.Context) error {
				_ = adapters.Do(ctx, func(context.Context) error {
					send := resend.Begin(ctx, c.idempotent)
					sends++
					return send.Failed(io.ErrUnexpectedEOF, c.neverRan)
				})
				return errors.New("an error with no marks")
			})
			testkit.Equal(t, fmt.Sprintf("sends of %+v", c), sends, c.sends)
		}
	})
}

func TestAReadThatBreaksDoesNotExcuseAnEarlierWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runs := 0
		_ = testkit.Build(t, pipeline.New("outer").Use(retry.New(retry.Config{}))).Do(t.Context(), func(ctx context.Context) error {
			runs++
			resend.Begin(ctx, false)
			read := resend.Begin(ctx, true)
			return read.Ended(io.ErrUnexpectedEOF, false)
		})
		testkit.Equal(t, "runs", runs, 1)
	})
}
