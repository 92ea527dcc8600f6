package seawallhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func TestWhichAnswersGetAWriteResentWhereThePipelineVouchesForThem(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for _, c := range []struct {
			status            int
			write, generation int32
		}{{429, 5, 5}, {529, 5, 5}, {500, 1, 3}, {502, 1, 3}, {503, 1, 3}, {408, 1, 1}, {504, 1, 1}, {524, 1, 1}, {400, 1, 1}} {
			for path, want := range map[string]int32{"/v1/threads/t/messages": c.write, "/v1/messages": c.generation} {
				for vouched, want := range map[bool]int32{true: want, false: 1} {
					r.use(retry.New(retry.Config{MaxAttempts: 5, ResendDeclined: vouched}))
					r.handler = answer(c.status, "no")
					req := r.post()
					req.URL.Path = path
					r.expect(req, c.status, "no")
					testkit.Equal(t, fmt.Sprint("requests for ", c.status, path, " ", vouched), r.hits.Load(), want)
				}
			}
		}
	})
}

func TestOnlyADeclinedWriteMayBeRepeatedFromFurtherOut(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for status, want := range map[int]int32{429: 3, 500: 1} {
			r.use(retry.New(retry.Config{MaxAttempts: 1, ResendDeclined: true}), breaker.New(breaker.Config{}))
			r.handler = answer(status, "")
			outer, _ := testkit.Recorded(t, retry.New(retry.Config{}))
			_ = outer.Do(t.Context(), func(ctx context.Context) error {
				req := r.post().WithContext(ctx)
				req.URL.Path = "/v1/messages"
				r.expect(req, status, "")
				return testkit.ErrDown
			})
			testkit.Equal(t, fmt.Sprint("requests for ", status), r.hits.Load(), want)
		}
	})
}

// awsPost is as an AWS SDK makes it: with a length, and no GetBody.
func (r *rig) awsPost(operation, try string) *http.Request {
	req := with(with(r.post(), "X-Amz-Target", "DynamoDB_20120810."+operation), "Amz-Sdk-Request", try)
	req.GetBody = nil
	return req
}

func TestAWSThrottlingIsToldFromAnAnswer(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		for _, c := range []struct {
			header, body string
			requests     int32
			answer       bool
		}{
			{"", `{"__type":"com.amazonaws.dynamodb.v20120810#ProvisionedThroughputExceededException"}`, 3, false},
			{"", `{"code":"ThrottlingException"}`, 3, false},
			{"ThrottlingException:http://internal.test/", `{}`, 3, false},
			{"", `<ErrorResponse><Error><Code>Throttling</Code></Error></ErrorResponse>`, 3, false},
			{"", `<Error><Code>RequestTimeout</Code></Error>`, 1, false},
			{"", `{"__type":"x#ConditionalCheckFailedException","message":"<Code>Throttling</Code>"}`, 1, true},
			{"", `{"message":"` + strings.Repeat("long ", 5000) + `"}`, 1, true},
			{"", "not JSON", 1, true},
			{"", "", 1, true},
		} {
			r.use()
			r.handler = answer(400, c.body, "X-Amzn-ErrorType", c.header)
			r.expect(r.awsPost("PutItem", "attempt=1; max=1"), 400, c.body)
			r.settled(c.requests, breaker.Closed)
			testkit.Equal(t, fmt.Sprintf("a success for %.80s", c.body), r.events.Events(pipeline.AttemptEnded)[0].Err == nil, c.answer)
		}
	})
}

func TestAnAWSSDKThatRetriesIsTheOnlyLayerThatDoes(t *testing.T) {
	inMemory(t, func(_ *testing.T, r *rig) {
		r.handler = answer(500, "")
		for try, want := range map[string]int32{"attempt=1; max=3": 1, "attempt=1; max=1": 3} {
			for _, req := range []*http.Request{with(r.get(), "Amz-Sdk-Request", try), r.awsPost("GetItem", try)} {
				r.use()
				r.expect(req, 500, "")
				r.settled(want, breaker.Open)
			}
		}
	})
}

func TestAWSIsToldNotToRepeatAWriteWhoseBodyTimedOut(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.handler = then(answer(200, "{"), hang)
		for operation, final := range map[string]bool{"UpdateItem": true, "GetItem": false} {
			r.use()
			err := r.do(r.awsPost(operation, "attempt=1; max=3")).err
			testkit.Is(t, err, timeout.ErrExceeded)
			var verdict interface{ RetryableError() bool }
			testkit.Equal(t, operation+" is final", errors.As(err, &verdict) && !verdict.RetryableError(), final)
		}
	})
}

func TestAWrappedClientKeepsItsRulesAndAddsNoURL(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		client := seawallhttp.WrapClient(r.pipeline, &http.Client{
			Transport:     r.base,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		})
		r.refusals.Store(1)
		r.script(answer(302, "", "Location", "/elsewhere"), hangUp)
		resp, err := client.Do(r.post())
		testkit.Is(t, err)
		testkit.Is(t, resp.Body.Close())
		testkit.Equal(t, "status", resp.StatusCode, 302)

		_, err = client.Do(r.post()) //nolint:bodyclose // there is none
		testkit.Equal(t, fmt.Sprint("a URL in ", err), err == nil || strings.Contains(err.Error(), r.url), false)
		r.settled(2, breaker.Open)
	})
}

func TestAWriteIsNotResentWhenWhatItRedirectedToDeclines(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(retry.New(retry.Config{ResendDeclined: true}))
		r.script(answer(303, "", "Location", "/receipt"), answer(429, ""), answer(200, ""))
		resp, err := seawallhttp.WrapClient(r.pipeline, &http.Client{Transport: r.base}).Do(r.post())
		testkit.Is(t, err)
		testkit.Is(t, resp.Body.Close())
		testkit.Equal(t, "status", resp.StatusCode, 429)
		testkit.Equal(t, "requests", r.hits.Load(), 2)
	})
}

var eventHeaders = answer(200, "", "Content-Type", "text/event-stream")

func TestAStalledEventStreamFailsAtTheIdleTimeout(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(timeout.Idle(time.Minute))
		r.handler = then(eventHeaders, then(trickle(10, 59*time.Second), hang))
		got := r.do(r.post())
		testkit.Is(t, got.err, timeout.ErrExceeded, context.DeadlineExceeded)
		testkit.Equal(t, "error", got.err.Error(), "idle timeout of 1m0s exceeded")
		testkit.Equal(t, "events", got.body, "..........")
		testkit.Equal(t, "time", got.took, 10*59*time.Second+time.Minute)
		time.Sleep(time.Millisecond)
		r.settled(1, breaker.Open)
		testkit.Equal(t, "timeouts reported", r.events.Count("timeout.exceeded"), 1)
	})
}

func TestTheIdleTimeoutSparesASlowReader(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.use(timeout.Idle(time.Minute))
		r.handler = then(eventHeaders, trickle(2, time.Second))
		body := r.open(r.get()).Body
		for range 2 {
			time.Sleep(time.Hour)
			_, err := io.ReadFull(body, make([]byte, 1))
			testkit.Is(t, err)
		}
		_, err := io.ReadAll(body)
		testkit.Is(t, err)
		r.settled(1, breaker.Closed)
	})
}

func TestAConnectMessageIsResentFromACopyAndNotRewound(t *testing.T) {
	inMemory(t, func(t *testing.T, r *rig) {
		r.script(answer(503, ""), func(w http.ResponseWriter, req *http.Request) { _, _ = io.Copy(w, req.Body) })
		req := with(r.keyedPost(), "Connect-Protocol-Version", "1")
		req.Body, req.ContentLength = io.NopCloser(strings.NewReader("message")), 7
		req.GetBody = func() (io.ReadCloser, error) {
			t.Error("the reader of an earlier attempt was rewound")
			return req.Body, nil
		}
		r.expect(req, 200, "message")
	})
}
