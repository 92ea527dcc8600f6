//go:build llm

package llm_test

import (
	"context"
	"errors"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/pipeline"
)

func newOpenAI(p *pipeline.Pipeline, opts ...option.RequestOption) openai.Client {
	client := &http.Client{Transport: seawallhttp.NewTransport(p, nil)}
	return openai.NewClient(append(opts, option.WithHTTPClient(client), option.WithMaxRetries(0))...)
}

var openAI = vendor{
	answer: `{"choices":[{"message":{"content":"hi"}}]}`,
	event:  `data: {"choices":[{"delta":{"content":"hi"}}]}`,
	status: func(err error) int {
		if e, ok := errors.AsType[*openai.Error](err); ok {
			return e.StatusCode
		}
		return 0
	},
	connect: func(p *pipeline.Pipeline, retries int) model {
		local := []option.RequestOption{option.WithBaseURL(standInURL + "/v1/"), option.WithAPIKey(fakeKey)}
		client := openai.NewClient(local...)
		if p != nil {
			client = newOpenAI(p, local...)
		}
		prompt := openai.ChatCompletionNewParams{Model: "test", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hello")}}
		var opts []option.RequestOption
		if retries > 0 {
			opts = append(opts, option.WithMaxRetries(retries))
		}
		return model{
			ask: func(ctx context.Context) (string, error) {
				completion, err := client.Chat.Completions.New(ctx, prompt, opts...)
				if err != nil {
					return "", err
				}
				return completion.Choices[0].Message.Content, nil
			},
			stream: func(ctx context.Context) (int, error) {
				return count(client.Chat.Completions.NewStreaming(ctx, prompt, opts...))
			},
			createBatch: func(ctx context.Context) error {
				_, err := client.Batches.New(ctx, openai.BatchNewParams{InputFileID: "file"}, opts...)
				return err
			},
		}
	},
}
