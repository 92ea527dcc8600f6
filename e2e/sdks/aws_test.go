package sdks_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

func TestARefusalOfAnSDKsSecondTryDoesNotPromiseThatNothingRan(t *testing.T) {
	var arrived atomic.Int32
	url, client, _ := guarded(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	twice := retry.NewStandard(func(o *retry.StandardOptions) { o.MaxAttempts, o.MaxBackoff = 2, time.Millisecond })
	tokens := sts.New(sts.Options{
		BaseEndpoint: &url, Region: "test", HTTPClient: client, Credentials: aws.AnonymousCredentials{}, Retryer: twice,
	})
	_, err := tokens.GetSessionToken(t.Context(), &sts.GetSessionTokenInput{})
	testkit.Equal(t, "requests", arrived.Load(), 1)
	testkit.Is(t, err, breaker.ErrOpen)
	testkit.IsNot(t, err, pipeline.ErrRejected)
}
