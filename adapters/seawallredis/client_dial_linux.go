package seawallredis

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// peerHasClosed sees past unread data, such as TLS's own goodbye.
func peerHasClosed(conn net.Conn) (closed bool) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { // if it fails, so will the write
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
		closed = err == nil && n > 0
	})
	return closed
}
