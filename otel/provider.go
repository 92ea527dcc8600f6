package otel

import "reflect"

// An sdkState says what stands behind a provider.
type sdkState uint8

const (
	sdkInstalled sdkState = iota
	sdkNoop               // a no-op provider
	sdkGlobal             // the global delegate, which forwards once an SDK is installed
)

// stateOf goes by the package that provider comes from, because the API has no
// way to ask: tracers and observable instruments have no Enabled method. One
// that it does not know counts as an SDK, which can cost time but never telemetry.
func stateOf[P any](provider P) sdkState {
	t := reflect.TypeOf(provider)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t.PkgPath() {
	case "go.opentelemetry.io/otel/internal/global":
		return sdkGlobal
	case "go.opentelemetry.io/otel/trace/noop", "go.opentelemetry.io/otel/metric/noop":
		return sdkNoop
	}
	return sdkInstalled
}
