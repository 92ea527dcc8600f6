// Package llm tests the recipes for OpenAI's and Anthropic's SDKs. Those take
// minutes to compile, so the tests are behind a tag:
//
//	go test -tags llm ./e2e/sdks/llm
package llm
