// Package seawallgrpc puts a pipeline in front of gRPC calls, as client
// interceptors, and in front of handlers, as server interceptors.
//
// A client never repeats a write that may have run. It resends a call only if
// it never left, or the server shed it with pushback, or the method is
// idempotent: by its idempotency_level option, by [WithIdempotent] or by [IdempotentCall].
//
// Unavailable, DeadlineExceeded, Internal, Unknown and DataLoss count against
// the circuit. Every error has the right status, for [status.Code], and still
// matches the policies' errors, for [errors.Is].
package seawallgrpc
