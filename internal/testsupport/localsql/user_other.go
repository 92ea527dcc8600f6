//go:build !unix

package localsql

import "syscall"

func asServer() *syscall.SysProcAttr { return nil }

func giveToServer(string) error { return nil }
