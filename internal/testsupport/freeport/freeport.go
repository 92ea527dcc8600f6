// Package freeport finds ports for servers that a test stops and starts again.
package freeport

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// One process never tries a port twice.
var (
	firstTry = rand.Int64N(1 << 32)
	tries    atomic.Int64
)

// On returns a port of host that nothing listens on. It is below those that the
// system gives to outgoing connections, so none takes it while its server is down.
func On(host string) (string, error) {
	const first, count = 12000, 20000
	var err error
	for range 100 {
		port := strconv.Itoa(first + int((firstTry+tries.Add(1))%count))
		var l net.Listener
		if l, err = net.Listen("tcp", net.JoinHostPort(host, port)); err == nil {
			return port, l.Close()
		}
	}
	return "", err
}
