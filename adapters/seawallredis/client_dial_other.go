//go:build !linux

package seawallredis

import "net"

// peerHasClosed cannot tell without Linux's POLLRDHUP.
func peerHasClosed(net.Conn) bool { return false }
