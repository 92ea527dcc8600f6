package otel

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/seawall-go/seawall/pipeline"
)

// tracing is the half of an Observer that makes spans.
type tracing struct {
	provider  trace.TracerProvider
	tracer    trace.Tracer
	state     sdkState
	errorText bool
}

func newTracing(p trace.TracerProvider, errorText bool) tracing {
	return tracing{p, p.Tracer(ScopeName), stateOf(p), errorText}
}

func (t *tracing) enabled() bool {
	return t.state == sdkInstalled || t.state == sdkGlobal && global.GetTracerProvider() != t.provider
}

// A spanTemplate is what all of one pipeline's spans have in common.
type spanTemplate struct {
	callName, attemptName string
	options               []trace.SpanStartOption
}

func newSpanTemplate(p *pipeline.Pipeline) *spanTemplate {
	attrs := []attribute.KeyValue{keyPipeline.String(p.Name())}
	if p.Key() != "" {
		attrs = append(attrs, keyKey.String(validText(p.Key())))
	}
	return &spanTemplate{p.Name(), p.Name() + " attempt", []trace.SpanStartOption{trace.WithAttributes(attrs...)}}
}

// A spanContext is the context of a span that owner started. The current span
// will not do in its place: that may be another observer's, or, in a call that
// began before the SDK was installed, the caller's.
type spanContext struct {
	context.Context
	owner *tracing
	span  trace.Span
	// template is set for a call's span, and nil for an attempt's.
	template *spanTemplate
}

// Value gives the innermost call's spanContext, for its owner as the key.
func (c *spanContext) Value(key any) any {
	if key == c.owner && c.template != nil {
		return c
	}
	return c.Context.Value(key)
}

func (t *tracing) startCall(ctx context.Context, template *spanTemplate) context.Context {
	ctx, span := t.tracer.Start(ctx, template.callName, template.options...)
	return &spanContext{ctx, t, span, template}
}

// startAttempt makes no span under one that is not recorded: the call's own
// then carries the trace onwards.
func (t *tracing) startAttempt(ctx context.Context) context.Context {
	call, ok := ctx.Value(t).(*spanContext)
	if !ok || !call.span.IsRecording() {
		return ctx
	}
	if ctx != call {
		ctx = trace.ContextWithSpan(ctx, call.span)
	}
	ctx, span := t.tracer.Start(ctx, call.template.attemptName, call.template.options...)
	return &spanContext{Context: ctx, owner: t, span: span}
}

// own returns ctx if t made it, and nil otherwise.
func (t *tracing) own(ctx context.Context) *spanContext {
	if c, ok := ctx.(*spanContext); ok && c.owner == t {
		return c
	}
	return nil
}

func (t *tracing) addDecision(ctx context.Context, e *pipeline.Event) {
	call := t.own(ctx)
	inCall := call != nil && call.template != nil
	var span trace.Span
	switch {
	case inCall:
		span = call.span
	case t.enabled(): // a decision made in front of the pipeline goes on the caller's span
		span = trace.SpanFromContext(ctx)
	}
	if span == nil || !span.IsRecording() {
		return
	}
	attrs := appendFigures(nil, prefix, e.Figures)
	if !inCall {
		attrs = append(attrs, keyPipeline.String(e.Pipeline.Name()))
	}
	if e.Attempt > 0 && !slices.ContainsFunc(e.Figures, func(f slog.Attr) bool { return f.Key == "attempt" }) {
		attrs = append(attrs, keyAttempt.Int(e.Attempt))
	}
	var options []trace.EventOption
	if attrs != nil {
		options = append(options, trace.WithAttributes(attrs...))
	}
	span.AddEvent(prefix+e.Policy+"."+e.Decision, options...)
}

func (t *tracing) end(ctx context.Context, e *pipeline.Event) {
	c := t.own(ctx)
	if c == nil || (c.template != nil) != (e.Type == pipeline.CallEnded) {
		return
	}
	defer c.span.End()
	if !c.span.IsRecording() {
		return
	}
	number := keyAttempt
	if e.Type == pipeline.CallEnded {
		number = keyAttempts
	}
	c.span.SetAttributes(number.Int(e.Attempt), keyOutcome.String(e.Outcome.String()))
	if e.Outcome != pipeline.Success {
		t.setError(c, e)
	}
}

func (t *tracing) setError(c *spanContext, e *pipeline.Event) {
	description := validText(pipeline.ErrorType(e.Err))
	c.span.SetAttributes(keyErrorType.String(description))
	if e.Outcome == pipeline.Cancelled && errors.Is(c.Err(), context.Canceled) {
		return // a caller that lost interest, or a hedge that lost, is no fault
	}
	if t.errorText && e.Err != nil {
		description = validText(e.Err.Error())
	}
	c.span.SetStatus(codes.Error, description)
}
