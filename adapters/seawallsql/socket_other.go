//go:build !unix

package seawallsql

import "database/sql/driver"

// A socket can be looked at only on Unix.
type socket struct{}

func socketOf(driver.Conn) *socket { return nil }

func (*socket) isReadable() bool { return false }
