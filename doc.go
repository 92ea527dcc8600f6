// Package seawall stops one failing dependency from taking a service down. It
// holds no code itself, so do not import it. Start with pipeline, or with
// policies.Standard.
//
// The core:
//
//   - pipeline: the builder, the ways to make a call, and what errors mean
//   - pipeline/pipelinetest: a recorder of decisions, and a check for your own policies
//
// The policies, in the order in which a call meets them:
//
//   - timeout: bounds the whole call, and further in, each attempt
//   - bulkhead: limits the calls in flight
//   - breaker: stops calling a dependency that is failing
//   - retry: repeats a failed attempt, within a budget
//   - hedge: starts a second attempt when the first is slow
//   - ratelimit: keeps attempts inside a quota
//   - failover: picks one of several targets, and routes around those in trouble
//   - chaos: injects faults
//
// Around a pipeline:
//
//   - fallback: a default, or the last good value
//   - coalesce: one execution for concurrent calls with one key
//   - keyed: a pipeline for each host or tenant
//   - otel, logging: decisions as traces, metrics and logs
//   - policies: presets, policy files and the registry
//
// The outside world:
//
//   - adapters/seawallhttp, adapters/seawallgrpc: clients and servers
//   - adapters/seawallsql: database/sql clients
//   - adapters/seawallredis: go-redis clients, and circuits that a fleet shares
//   - dashboard: a live page of a registry
//   - cmd/seawall: checks, explains and simulates policy files
//
// The gRPC and Redis adapters are modules of their own.
package seawall

// go get records checksums only for what the named package imports. With these,
// "go get github.com/seawall-go/seawall" is enough for all but gRPC and Redis.
import (
	_ "github.com/seawall-go/seawall/coalesce" // for go get
	_ "github.com/seawall-go/seawall/fallback"
	_ "github.com/seawall-go/seawall/policies"
)
