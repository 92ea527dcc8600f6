package seawallhttp

import (
	"net/http"
	"slices"
	"strings"

	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/retry"
)

// statusOverloaded is how Anthropic's API and some others shed load.
const statusOverloaded = 529

// declined reports whether a failed response shows that its request did not run.
// No status is proof by itself, since a handler can pass one on from a service
// that it called half-way through its work. So the pipeline must vouch for it.
func (c *call) declined(x *exchange) bool {
	if last := x.response.Request; last != nil && last.Response != c.request.Response {
		return false // a wrapped client has followed a redirect, which may have come after the work
	}
	code := x.response.StatusCode
	return x.throttled || (code == http.StatusTooManyRequests || code == statusOverloaded) && c.resendsDeclined()
}

func (c *call) resendsDeclined() bool {
	r, ok := pipeline.Find[*retry.Retry](c.pipeline)
	return ok && r.Config().ResendDeclined
}

// generationTries is how often the vendors' own SDKs send a generation that fails.
const generationTries = 3

// generationFailed reports whether x asked a language model for something, and
// was told that there will be none. That is not so after a gateway's timeout,
// behind which the model may still be at work.
func (c *call) generationFailed(x *exchange) bool {
	if x.response == nil || c.mayHaveRun.Load() >= generationTries {
		return false
	}
	switch x.response.StatusCode {
	case http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, 520, 521, 522, 523:
		return isGeneration(c.request) && c.resendsDeclined()
	}
	return false
}

// generationPaths end the paths, in OpenAI's and Anthropic's APIs and their
// copies, of the POSTs whose purpose is their answer.
var generationPaths = []string{
	"/completions", "/responses", "/embeddings", "/moderations", "/v1/messages", "/v1/messages/count_tokens",
}

func isGeneration(req *http.Request) bool {
	return slices.ContainsFunc(generationPaths, func(end string) bool { return strings.HasSuffix(req.URL.Path, end) })
}
