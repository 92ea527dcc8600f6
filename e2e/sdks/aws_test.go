package sdks_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/pipeline/pipelinetest"
	"github.com/seawall-go/seawall/policies"
	"github.com/seawall-go/seawall/retry"
	"github.com/seawall-go/seawall/timeout"
)

func newDynamoDB(cfg aws.Config, p *pipeline.Pipeline) *dynamodb.Client {
	return dynamodb.NewFromConfig(cfg, func(o *dynamodb.Options) {
		o.HTTPClient = seawallhttp.WrapClient(p, o.HTTPClient)
	})
}

// A table is a stand-in for DynamoDB.
type table struct {
	config   aws.Config
	requests atomic.Int32
}

// newTable answers each request with the next handler, and stays with the last.
// Its configuration reads nothing from the machine, and has the SDK's usual four
// attempts with no wait between them.
func newTable(t *testing.T, script ...http.HandlerFunc) *table {
	d := new(table)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if body, _ := io.ReadAll(req.Body); int64(len(body)) != req.ContentLength || len(body) == 0 {
			t.Errorf("got the body %q", body)
		}
		script[min(int(d.requests.Add(1)), len(script))-1](w, req)
	}))
	t.Cleanup(server.Close)
	d.config = aws.Config{
		Region: "test", BaseEndpoint: &server.URL,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "fake", SecretAccessKey: "fake"}, nil
		}),
		Retryer: func() aws.Retryer {
			return awsretry.NewStandard(func(o *awsretry.StandardOptions) { o.MaxAttempts, o.MaxBackoff = 4, time.Millisecond })
		},
	}
	return d
}

func dynamoAnswer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-amz-json-1.0")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func dynamoError(status int, code string) http.HandlerFunc {
	return dynamoAnswer(status, `{"__type":"com.amazonaws.dynamodb.v20120810#`+code+`","message":"no"}`)
}

var (
	stored    = dynamoAnswer(200, "{}")
	throttled = dynamoError(400, "ProvisionedThroughputExceededException")
	refused   = dynamoError(400, "ConditionalCheckFailedException")
	broken    = dynamoError(500, "InternalServerError")
	key       = map[string]types.AttributeValue{"id": &types.AttributeValueMemberS{Value: "1"}}
)

func hang(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }
func hangUp(http.ResponseWriter, *http.Request)     { panic(http.ErrAbortHandler) }

func update(ctx context.Context, db *dynamodb.Client) error {
	_, err := db.UpdateItem(ctx, &dynamodb.UpdateItemInput{TableName: new("t"), Key: key, UpdateExpression: new("ADD n :one")})
	return err
}

func read(ctx context.Context, db *dynamodb.Client) error {
	_, err := db.GetItem(ctx, &dynamodb.GetItemInput{TableName: new("t"), Key: key})
	return err
}

func standard(t *testing.T) *pipeline.Pipeline {
	return testkit.Build(t, policies.Standard("sdk"))
}

func TestDynamoDBMakesTheRequestsThatTheBareSDKDoes(t *testing.T) {
	for name, script := range map[string][]http.HandlerFunc{
		"throttled twice": {throttled, throttled, stored}, "throttled": {throttled}, "one 500": {broken, stored},
		"500": {broken}, "a failed condition": {refused}, "one broken connection": {hangUp, stored},
	} {
		for _, call := range []func(context.Context, *dynamodb.Client) error{read, update} {
			bare, ours := newTable(t, script...), newTable(t, script...)
			bareErr, err := call(t.Context(), dynamodb.NewFromConfig(bare.config)), call(t.Context(), newDynamoDB(ours.config, standard(t)))
			testkit.Equal(t, name+": requests", ours.requests.Load(), bare.requests.Load())
			testkit.Equal(t, name+": error", fmt.Sprint(err), fmt.Sprint(bareErr))
		}
	}
}

func TestDynamoDBsThrottlingIsNeitherASuccessNorAFailure(t *testing.T) {
	events, circuit := new(pipelinetest.Recorder), breaker.New(breaker.Config{ConsecutiveFailures: 1})
	p := testkit.Build(t, policies.Standard("sdk", events).Replace(circuit))
	err := update(t.Context(), newDynamoDB(newTable(t, throttled, refused).config, p))
	_, isOwn := errors.AsType[*types.ConditionalCheckFailedException](err)
	testkit.Equal(t, "the SDK's own error", isOwn, true)
	calls := events.Events(pipeline.CallEnded)
	testkit.Equal(t, "throttling", calls[0].Outcome, pipeline.Failure)
	testkit.Equal(t, "a failed condition", calls[1].Outcome, pipeline.Success)
	testkit.Equal(t, "circuit", circuit.State(), breaker.Closed)
}

func TestOurTimeoutGetsAReadResentAndNeverAWrite(t *testing.T) {
	const attemptTimeout = 500 * time.Millisecond
	p := testkit.Build(t, policies.Extend("standard").AttemptTimeout(attemptTimeout).Builder("sdk"))
	d := newTable(t, hang, stored)
	testkit.Is(t, update(t.Context(), newDynamoDB(d.config, p)), timeout.ErrExceeded)
	testkit.Equal(t, "writes", d.requests.Load(), 1)
	testkit.Is(t, read(t.Context(), newDynamoDB(newTable(t, hang, stored).config, p)))
}

func TestWithAWSsRetriesOffThePipelineMakesThem(t *testing.T) {
	for name, c := range map[string]struct {
		call     func(context.Context, *dynamodb.Client) error
		fault    http.HandlerFunc
		requests int32
	}{"a throttled write": {update, throttled, 2}, "a read's 500": {read, broken, 2}, "a write's 500": {update, broken, 1}} {
		d := newTable(t, c.fault, stored)
		d.config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
		err := c.call(t.Context(), newDynamoDB(d.config, standard(t)))
		testkit.Equal(t, name+": requests", d.requests.Load(), c.requests)
		testkit.Equal(t, name+": served", err == nil, c.requests == 2)
	}
}

func TestARefusalOfAnSDKsSecondTryDoesNotPromiseThatNothingRan(t *testing.T) {
	p, events := testkit.Recorded(t, breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Hour}))
	d := newTable(t, broken)
	db := newDynamoDB(d.config, p)
	err := update(t.Context(), db)
	testkit.Is(t, err, breaker.ErrOpen)
	testkit.IsNot(t, err, pipeline.ErrRejected)

	events.Reset()
	testkit.Is(t, update(t.Context(), db), breaker.ErrOpen, pipeline.ErrRejected)
	testkit.Equal(t, "tries at an open circuit", len(events.Events(pipeline.CallEnded)), 1)
	testkit.Equal(t, "requests", d.requests.Load(), 1)
}

func TestWhatAWSsErrorsMeanToAPlainPipeline(t *testing.T) {
	for name, c := range map[string]struct {
		answer   http.HandlerFunc
		requests int32
		circuit  breaker.State
	}{
		"a failed condition": {refused, 1, breaker.Closed}, "throttling": {throttled, 2, breaker.Closed},
		"429": {dynamoError(429, "Busy"), 2, breaker.Closed}, "500": {broken, 2, breaker.Open},
	} {
		d, circuit := newTable(t, c.answer), breaker.New(breaker.Config{ConsecutiveFailures: 1, OpenFor: time.Hour})
		d.config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
		p, _ := testkit.Recorded(t, circuit, retry.New(retry.Config{MaxAttempts: 2, Delay: time.Millisecond}))
		_, _ = pipeline.Get(t.Context(), p, func(ctx context.Context) (*dynamodb.GetItemOutput, error) {
			return dynamodb.NewFromConfig(d.config).GetItem(ctx, &dynamodb.GetItemInput{TableName: new("t"), Key: key})
		})
		testkit.Equal(t, name+": requests", d.requests.Load(), c.requests)
		testkit.Equal(t, name+": circuit", circuit.State(), c.circuit)
	}
}
