package mark

import "github.com/seawall-go/seawall/pipeline"

// The gRPC status codes that are not answers. They are spelled out so that the
// HTTP adapter need not import gRPC.
const (
	grpcCanceled          = 1
	grpcUnknown           = 2
	grpcDeadlineExceeded  = 4
	grpcResourceExhausted = 8
	grpcInternal          = 13
	grpcUnavailable       = 14
	grpcDataLoss          = 15
)

// GRPCClass returns what a gRPC status code means.
func GRPCClass(code uint32) pipeline.Class {
	switch code {
	case grpcUnavailable, grpcDeadlineExceeded, grpcInternal, grpcUnknown:
		return pipeline.ClassFailure
	case grpcDataLoss:
		return pipeline.ClassNoRetry
	case grpcCanceled, grpcResourceExhausted: // which also means an oversized message
		return pipeline.ClassIgnored
	}
	return pipeline.ClassExpected
}
