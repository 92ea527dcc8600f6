// Package pipeline runs calls to a dependency through a chain of policies.
//
// Build one pipeline for each dependency, keep it, and call through it with
// [Pipeline.Do], [Get], [GetOr] or [Open]. Whatever the order of [Builder.Use],
// the policies run in this one, outermost first:
//
//	total timeout → bulkhead → breaker → retry → hedge → rate limit → failover → attempt timeout → chaos
//
// A function tells the policies what its error means with [Expected],
// [NoRetry], [Repeatable], [Uncounted] and [RetryAfter].
//
// To write a policy, read [Policy] and then [Call].
package pipeline
