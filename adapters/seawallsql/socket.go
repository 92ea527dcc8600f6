//go:build unix

package seawallsql

import (
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"reflect"
	"syscall"
)

// A socket is the network connection under a session, to be looked at and never read.
type socket struct {
	raw syscall.RawConn
	// peek sets readable. It is made once, to spare each look an allocation.
	peek     func(fd uintptr)
	readable bool
}

// socketOf finds the socket of pgx, at Conn().PgConn().Conn(), and returns nil for
// other drivers. pgx checks only a connection that has been idle for a second, so
// it would send statements into those that a quick restart has closed.
func socketOf(c driver.Conn) *socket {
	// Constant names let the linker go on dropping unused methods.
	v := reflect.ValueOf(c)
	if v = get(v.MethodByName("Conn")); v.IsValid() {
		v = get(v.MethodByName("PgConn"))
	}
	if v.IsValid() {
		v = get(v.MethodByName("Conn"))
	}
	if !v.IsValid() {
		return nil
	}
	if secure, ok := reflect.TypeAssert[*tls.Conn](v); ok {
		v = reflect.ValueOf(secure.NetConn())
	}
	plain, ok := reflect.TypeAssert[syscall.Conn](v)
	if !ok {
		return nil
	}
	raw, err := plain.SyscallConn()
	if err != nil {
		return nil
	}
	s := &socket{raw: raw}
	s.peek = func(fd uintptr) {
		var first [1]byte
		_, _, err := syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK) // Go's sockets never block
		s.readable = !errors.Is(err, syscall.EAGAIN)
	}
	return s
}

// get calls a getter. It returns the zero Value if method is none, or gives nil.
func get(method reflect.Value) reflect.Value {
	if !method.IsValid() || method.Type().NumIn() != 0 || method.Type().NumOut() != 1 {
		return reflect.Value{}
	}
	if v := method.Call(nil)[0]; !v.IsZero() {
		return v
	}
	return reflect.Value{}
}

// isReadable reports whether the server has closed an idle connection, or has said
// something unasked, such as that it is shutting down. s may be nil.
func (s *socket) isReadable() bool {
	// Not raw.Read, which would wait for a reader that the driver has left running.
	return s != nil && (s.raw.Control(s.peek) != nil || s.readable)
}
