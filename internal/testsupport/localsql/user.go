//go:build unix

package localsql

import (
	"os"
	"syscall"
)

// nobody stands in for root, as whom neither server will run.
const nobody = 65534

func asServer() *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

func giveToServer(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}
