package otel_test

import (
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/bulkhead"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/keyed"
	"github.com/seawall-go/seawall/otel"
	"github.com/seawall-go/seawall/pipeline"
)

func TestBreakerStateIsTrueWithoutTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSDK(t)
		p := s.pipeline(breaker.New(breaker.Config{ConsecutiveFailures: 1}))
		s.expect("seawall.breaker.state", values{"dep closed": 1, "dep open": 0, "dep half_open": 0})
		_ = p.Do(t.Context(), testkit.Fail)
		s.expect("seawall.breaker.state", values{"dep closed": 0, "dep open": 1, "dep half_open": 0})
		time.Sleep(time.Minute)
		s.expect("seawall.breaker.state", values{"dep closed": 0, "dep open": 0, "dep half_open": 1})
		runtime.KeepAlive(p)
	})
}

func TestBulkheadLevelsFollowItsCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSDK(t)
		p := s.pipeline(bulkhead.New(bulkhead.Config{MaxConcurrent: 2, MaxQueue: 5}))
		for range 3 {
			testkit.Start(t.Context(), p)
		}
		s.expect("seawall.bulkhead.active", values{"dep": 2})
		s.expect("seawall.bulkhead.queued", values{"dep": 1})
		s.expect("seawall.bulkhead.limit", values{"dep": 2})
	})
}

func TestPipelinesOfOneNameAddUpAndASharedPolicyCountsOnce(t *testing.T) {
	s, shared := newSDK(t), bulkhead.New(bulkhead.Config{MaxConcurrent: 10})
	defer runtime.KeepAlive([]*pipeline.Pipeline{ // each with an observer of its own
		s.pipeline(shared, quota{}), s.pipeline(shared, quota{}),
		s.pipeline(bulkhead.New(bulkhead.Config{MaxConcurrent: 1})),
		testkit.Build(t, pipeline.New("other").Use(shared, quota{}).Observe(s.observer(), s.observer())),
	})
	s.expect("seawall.bulkhead.limit", values{"dep": 11, "other": 10})
	s.expect("seawall.quota.left", values{"dep": 14, "other": 7})
}

func TestProvidersSeeOnlyTheirOwnPipelines(t *testing.T) {
	a, b := newSDK(t), newSDK(t)
	defer runtime.KeepAlive(a.pipeline(bulkhead.New(bulkhead.Config{MaxConcurrent: 1})))
	defer runtime.KeepAlive(b.pipeline(bulkhead.New(bulkhead.Config{MaxConcurrent: 2})))
	a.expect("seawall.bulkhead.limit", values{"dep": 1})
	b.expect("seawall.bulkhead.limit", values{"dep": 2})
}

func TestLevelsFollowAnUpdate(t *testing.T) {
	s := newSDK(t)
	p := s.pipeline(quota{})
	testkit.Is(t, p.Update(pipeline.New("dep").Use(bulkhead.New(bulkhead.Config{MaxConcurrent: 3}))))
	s.expect("seawall.bulkhead.limit", values{"dep": 3})
	s.expect("seawall.quota.left", values{})
	runtime.KeepAlive(p)
}

func TestDroppedPipelineIsCollectedAndItsLevelsEnd(t *testing.T) {
	s := newSDK(t)
	p := s.pipeline(bulkhead.New(bulkhead.Config{}), breaker.New(breaker.Config{}))
	testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
	s.expect("seawall.bulkhead.limit", values{"dep": 1000})
	dropped := weak.Make(p)
	testkit.Heap()

	testkit.Equal(t, "collected", dropped.Value() == nil, true)
	s.expect("seawall.bulkhead.limit", values{})
	s.expect("seawall.decisions", values{"admitted dep bulkhead": 1, "admitted dep breaker": 1})
}

func TestDroppedProviderIsCollected(t *testing.T) {
	s := newSDK(t)
	testkit.Is(t, s.pipeline(bulkhead.New(bulkhead.Config{})).Do(t.Context(), testkit.Succeed))
	dropped := weak.Make(s.meters)
	testkit.Heap()
	testkit.Equal(t, "collected", dropped.Value() == nil, true)
}

func TestPanicInLevelsSparesTheCollection(t *testing.T) {
	s, broken := newSDK(t), false
	p := s.pipeline(bulkhead.New(bulkhead.Config{}), quota{levels: func() []pipeline.Level {
		if broken {
			panic("boom")
		}
		return []pipeline.Level{{Name: "left"}}
	}})
	broken = true
	s.expect("seawall.bulkhead.limit", values{"dep": 1000})
	runtime.KeepAlive(p)
}

func TestKeysAddNoSeriesAndNoMemory(t *testing.T) {
	s := newSDK(t)
	group, err := keyed.New(func(string) *pipeline.Builder {
		return pipeline.New("dep").Use(bulkhead.New(bulkhead.Config{MaxConcurrent: 1})).Observe(otel.New(otel.WithMeterProvider(s.meters)))
	}, keyed.Config{MaxKeys: 10})
	testkit.Is(t, err)
	const rounds, keys = 40, 1000
	var before int64
	for round := range rounds { // with no collection of metrics, which would tidy up
		for i := range keys {
			p, err := group.Pipeline(strconv.Itoa(round*keys + i))
			testkit.Is(t, err)
			testkit.Is(t, p.Do(t.Context(), testkit.Succeed))
		}
		if heap := testkit.Heap(); round == 4 {
			before = heap
		}
	}
	if grown := testkit.Heap() - before; grown > 8*rounds*keys {
		t.Errorf("the heap grew by %d bytes: a pointer or more for each key", grown)
	}
	s.expect("seawall.decisions", values{"admitted dep bulkhead": rounds * keys})
	s.expect("seawall.bulkhead.limit", values{"dep": 11}) // ten keys and the overflow
	runtime.KeepAlive(group)
}
