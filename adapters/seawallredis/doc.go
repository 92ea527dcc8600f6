// Package seawallredis protects calls to Redis or Valkey, and shares circuits
// through it.
//
// [NewClient] gives a go-redis client whose commands go through a pipeline.
//
// [Join] lets the replicas of a service learn of an outage together. When a quorum
// has opened a circuit, all open it. One at a time probes, and when it finds the
// dependency well, all close. Redis is never on the call path there: losing it
// only returns each replica to deciding alone.
package seawallredis
