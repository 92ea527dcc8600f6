package main

import (
	"context"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

// script is what befalls the dependencies, by the second.
var script = map[int]struct {
	dependency string
	becomes    condition
}{
	1: {inventory, flaky},
	2: {recommendations, slow},
	5: {recommendations, dead},
	8: {recommendations, well},
	9: {payments, restarting},
}

const storySeconds = 12

// tellStory runs the script, and then shows what OpenTelemetry made of it.
func tellStory(ctx context.Context, out *screen) error {
	spans, metrics := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	t, err := startTelemetry(ctx, metrics, sdktrace.WithSpanProcessor(spans))
	if err != nil {
		return err
	}
	defer t.stop()
	line := newTimeline(out)
	s, err := newStage(t, line)
	if err != nil {
		return err
	}
	defer s.close()

	introduce(out)
	line.drawHeading()
	s.play(ctx)
	sumUp(out, s)
	drawTrace(out, spans.Ended())
	return drawDecisions(context.WithoutCancel(ctx), out, metrics)
}

func (s *stage) play(ctx context.Context) {
	shut := s.open(ctx)
	for second := 1; second < storySeconds && s.timeline.await(ctx, second); second++ {
		s.timeline.drawRow()
		if step, ok := script[second]; ok {
			pause(ctx, time.Second/customersPerSecond/2) // between two customers
			s.set(step.dependency, step.becomes)
		}
	}
	pause(ctx, time.Second-time.Second/customersPerSecond/2) // short of the next second's first customer
	shut()
	s.timeline.drawRow()
}

func introduce(out *screen) {
	out.heading("A shop serves %d customers a second, through one pipeline for each dependency", customersPerSecond)
	out.line("  %-17s retried", inventory)
	out.line("  %-17s the standard preset: held through a restart, and never sent twice", payments)
	out.line("  %-17s 200 ms to answer, or the last good suggestions stand in", recommendations)
}

func sumUp(out *screen, s *stage) {
	total := s.timeline.totals()
	out.heading("%d of %d customers placed their order", total.orders, total.customers)
	out.line("  %d saw stale suggestions, the oldest by %s. The slowest checkout took %s.", total.stale, seconds(total.oldest), millis(total.slowest))
	out.line("  Payments got %d requests, inventory %d and recommendations %d.",
		s.dependency(payments).requests.Load(), s.dependency(inventory).requests.Load(), s.dependency(recommendations).requests.Load())
}
