package seawallgrpc

import (
	"net/http"
	"net/netip"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"time"
	"weak"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
)

// The wait between two dials is a tenth of the outage's age, within bounds.
const (
	redialGrowth  = 0.1
	minRedialWait = 100 * time.Millisecond
	maxRedialWait = 5 * time.Second
)

// QuickRedial makes a channel that has lost its server dial again after 100 ms
// at first, and about every five seconds in a long outage, where gRPC would wait
// up to two minutes. It replaces any [grpc.WithConnectParams].
//
// The client interceptors see to this by themselves only where a target has one
// fixed address. Give it to any channel whose target is resolved, as by DNS.
func QuickRedial() grpc.DialOption {
	return grpc.WithConnectParams(grpc.ConnectParams{
		Backoff: backoff.Config{
			BaseDelay: minRedialWait, MaxDelay: maxRedialWait,
			Multiplier: 1 + redialGrowth, Jitter: backoff.DefaultConfig.Jitter,
		},
		MinConnectTimeout: 20 * time.Second, // gRPC's default, which zero does not stand for
	})
}

// redial is for a call that failed without leaving. If its channel is waiting
// to dial again, it cuts the wait short, at a bounded rate.
func redial(cc *grpc.ClientConn) {
	if cc == nil || cc.GetState() != connectivity.TransientFailure {
		return
	}
	if pacer := pacerOf(cc); pacer.enabled && pacer.allow(time.Now()) {
		cc.ResetConnectBackoff()
	}
}

// pacers has a *redialPacer for each live channel that has ever been down. All
// of a channel's interceptors share it.
var pacers sync.Map

func pacerOf(cc *grpc.ClientConn) *redialPacer {
	key := weak.Make(cc)
	found, known := pacers.Load(key)
	if !known {
		if found, known = pacers.LoadOrStore(key, &redialPacer{enabled: hasFixedAddress(cc)}); !known {
			runtime.AddCleanup(cc, func(key weak.Pointer[grpc.ClientConn]) { pacers.Delete(key) }, key)
		}
	}
	pacer, _ := found.(*redialPacer)
	return pacer
}

// hasFixedAddress reports whether it is safe to reset cc's backoff. gRPC then
// walks a map of the channel's addresses without its lock, and a resolver that
// changed them at that moment would crash the process.
func hasFixedAddress(cc *grpc.ClientConn) bool {
	target, err := url.Parse(cc.CanonicalTarget())
	if err != nil {
		return false
	}
	address := strings.TrimPrefix(target.Path, "/")
	switch target.Scheme {
	case "unix", "unix-abstract":
		return true
	case "passthrough":
		return !hasNamedProxy(address)
	case "dns":
		_, err := netip.ParseAddrPort(address)
		return err == nil && !hasNamedProxy(address)
	}
	return false
}

// hasNamedProxy reports whether the environment sends address through a proxy
// that has a DNS name. The channel's addresses are then the proxy's.
func hasNamedProxy(address string) bool {
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	if proxy == nil {
		return false
	}
	_, err := netip.ParseAddr(proxy.Hostname())
	return err != nil
}

// A redialPacer spaces out the redials of one channel.
type redialPacer struct {
	enabled bool

	mu                             sync.Mutex
	outageBegan, lastFailure, next time.Time
}

// allow notes a failed call, and reports whether a redial is due.
func (p *redialPacer) allow(now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.lastFailure) > maxRedialWait {
		p.outageBegan = now
	}
	p.lastFailure = now
	if now.Before(p.next) {
		return false
	}
	wait := time.Duration(redialGrowth * float64(now.Sub(p.outageBegan)))
	p.next = now.Add(min(max(wait, minRedialWait), maxRedialWait))
	return true
}
