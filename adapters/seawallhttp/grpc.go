package seawallhttp

import (
	"net/http"
	"strconv"

	"github.com/seawall-go/seawall/adapters/internal/mark"
	"github.com/seawall-go/seawall/pipeline"
)

const grpcContentType = "application/grpc"

// isGRPC reports whether a response is gRPC or gRPC-Web, whose HTTP status is
// 200 whatever became of the call.
func isGRPC(h http.Header) bool { return hasPrefixFold(contentType(h), grpcContentType) }

// grpcFailure returns the marked error for the status in h, which is the headers
// or the trailers of a gRPC response. It is nil for an answer, or no status.
func grpcFailure(h http.Header) error {
	values := h["Grpc-Status"]
	if len(values) == 0 {
		return nil
	}
	code, err := strconv.ParseUint(values[0], 10, 32)
	class := mark.GRPCClass(uint32(code))
	if err != nil || class == pipeline.ClassExpected {
		return nil
	}
	return mark.As(grpcError(code), class)
}

// trailerFailure returns the failure, if any, with which a whole body ended.
func (x *exchange) trailerFailure() error {
	if !x.statusInTrailer {
		return nil
	}
	return grpcFailure(x.response.Trailer)
}

// A grpcError is a gRPC status code that is not an answer.
type grpcError uint32

func (e grpcError) Error() string     { return "grpc-status " + strconv.Itoa(int(e)) }
func (e grpcError) ErrorType() string { return "grpc." + strconv.Itoa(int(e)) }
func (grpcError) Unwrap() error       { return &StatusError{http.StatusOK} }
