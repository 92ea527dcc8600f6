package seawallgrpc

import (
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// pushbackKey is the trailer of gRPC's retry design, gRFC A6.
const pushbackKey = "grpc-retry-pushback-ms"

// A pushback is what a server said about sending a call again, if anything.
type pushback struct {
	retry, stop bool
	wait        time.Duration
	exact       bool // wait replaces retry's delay, and is not just the least
	shed        bool // the server turned the call away without running it
}

// readPushback reads the pushback trailer or, without one, RetryInfo. A trailer
// that is negative, repeated or not a number means stop.
func readPushback(trailer metadata.MD, st *status.Status) pushback {
	if strings.HasPrefix(st.Message(), "grpc: ") {
		// gRPC made this status, as for a reply that is too large. The server's
		// own may have been OK, and so its trailer asks for nothing.
		return pushback{}
	}
	values := trailer[pushbackKey]
	if len(values) == 0 {
		return readRetryInfo(st)
	}
	ms, err := strconv.ParseInt(values[0], 10, 64)
	if err != nil || ms < 0 || len(values) > 1 {
		return pushback{stop: true}
	}
	return pushback{
		retry: true, exact: true, shed: isBusy(st.Code()) && trailersOnly(trailer),
		wait: time.Duration(min(ms, math.MaxInt64/1_000_000)) * time.Millisecond,
	}
}

// readRetryInfo never finds a call shed: a handler that has done its work may
// pass on the status of a call of its own, details and all.
func readRetryInfo(st *status.Status) pushback {
	for _, detail := range st.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			wait := info.GetRetryDelay().AsDuration()
			return pushback{retry: wait >= 0, stop: wait < 0, wait: wait}
		}
	}
	return pushback{}
}

// isBusy reports whether code is one with which servers shed calls.
func isBusy(code codes.Code) bool {
	return code == codes.Unavailable || code == codes.ResourceExhausted
}

// trailersOnly reports whether the server sent no headers before its status.
// Only then does the content type come among the trailers.
func trailersOnly(trailer metadata.MD) bool { return len(trailer["content-type"]) > 0 }

// retryTrailer asks a client to come back after wait.
func retryTrailer(wait time.Duration) metadata.MD {
	ms := wait.Milliseconds()
	if wait%time.Millisecond > 0 {
		ms++
	}
	return metadata.Pairs(pushbackKey, strconv.FormatInt(ms, 10))
}

// stopTrailer asks a client not to send the call again.
func stopTrailer() metadata.MD { return metadata.Pairs(pushbackKey, "-1") }
