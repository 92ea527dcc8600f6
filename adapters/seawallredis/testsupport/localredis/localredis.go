// Package localredis runs a Redis server on loopback, for tests and measurements.
//
// It is for Seawall's own tests, which span modules, and may change in any release.
package localredis

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/freeport"
)

// Host is the only address that a server listens on.
const Host = "127.0.0.1"

// A Server is a process that keeps no data on disk.
type Server struct {
	Port    string
	dir     string
	command []string
	running *exec.Cmd
}

// New starts program on a free port, with further lines of configuration.
func New(program, config string, args ...string) (*Server, error) {
	port, err := freeport.On(Host)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "seawall-redis")
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "redis.conf")
	s := &Server{Port: port, dir: dir, command: append([]string{program, file}, args...)}
	err = os.WriteFile(file, fmt.Appendf(nil, "bind %s\nport %s\ndir %q\nsave \"\"\n%s\n", Host, port, dir, config), 0o600)
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Addr returns the server's host and port.
func (s *Server) Addr() string { return net.JoinHostPort(Host, s.Port) }

// Start brings a stopped server back, empty, and returns once it listens.
func (s *Server) Start() error {
	cmd := exec.Command(s.command[0], s.command[1:]...)
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running = cmd
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.DialTimeout("tcp", s.Addr(), time.Second)
		if err == nil {
			return conn.Close()
		} else if time.Now().After(deadline) {
			return fmt.Errorf("%s did not start: %w", s.command[0], err)
		}
	}
}

// Stop kills the server.
func (s *Server) Stop() {
	if s.running != nil {
		_ = s.running.Process.Kill()
		_ = s.running.Wait() // its error is the signal
		s.running = nil
	}
}

// Close stops the server for good.
func (s *Server) Close() {
	s.Stop()
	_ = os.RemoveAll(s.dir)
}
