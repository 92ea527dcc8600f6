//go:build llm

package llm_test

import (
	"context"
	"errors"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/seawall-go/seawall/adapters/seawallhttp"
	"github.com/seawall-go/seawall/pipeline"
)

func newAnthropic(p *pipeline.Pipeline, opts ...option.RequestOption) anthropic.Client {
	client := &http.Client{Transport: seawallhttp.NewTransport(p, nil)}
	return anthropic.NewClient(append(opts, option.WithHTTPClient(client), option.WithMaxRetries(0))...)
}

var anthropicAPI = vendor{
	answer: `{"content":[{"type":"text","text":"hi"}]}`,
	event:  "event: content_block_delta\n" + `data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"hi"}}`,
	status: func(err error) int {
		if e, ok := errors.AsType[*anthropic.Error](err); ok {
			return e.StatusCode
		}
		return 0
	},
	connect: func(p *pipeline.Pipeline, retries int) model {
		local := []option.RequestOption{option.WithBaseURL(standInURL), option.WithAPIKey(fakeKey)}
		client := anthropic.NewClient(local...)
		if p != nil {
			client = newAnthropic(p, local...)
		}
		prompt := anthropic.MessageNewParams{
			Model: "test", MaxTokens: 100, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("hello"))},
		}
		var opts []option.RequestOption
		if retries > 0 {
			opts = append(opts, option.WithMaxRetries(retries))
		}
		return model{
			ask: func(ctx context.Context) (string, error) {
				message, err := client.Messages.New(ctx, prompt, opts...)
				if err != nil {
					return "", err
				}
				return message.Content[0].Text, nil
			},
			stream: func(ctx context.Context) (int, error) {
				return count(client.Messages.NewStreaming(ctx, prompt, opts...))
			},
			createBatch: func(ctx context.Context) error {
				_, err := client.Messages.Batches.New(ctx, anthropic.MessageBatchNewParams{}, opts...)
				return err
			},
		}
	},
}
