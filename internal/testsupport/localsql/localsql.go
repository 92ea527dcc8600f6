// Package localsql runs PostgreSQL and MariaDB on loopback, in temporary folders,
// for tests and measurements.
package localsql

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/freeport"
)

const host = "127.0.0.1"

// ErrNotInstalled matches the error for a server whose program is missing.
var ErrNotInstalled = errors.New("not installed")

// Require fails the test on an error from starting a server. If the server is not
// installed it skips the test instead, unless CI=true.
func Require(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") != "true" {
		tb.Skip(err)
	} else if err != nil {
		tb.Fatal(err)
	}
}

// A Server is a process that asks for no password, and keeps its data until Close.
type Server struct {
	port, dir string
	command   []string
	ready     string // what it logs once it takes connections
	shutdown  os.Signal
	running   *exec.Cmd
	exited    chan struct{}
}

// PostgreSQL starts a server whose user and database are both "postgres".
func PostgreSQL() (*Server, error) {
	return start("postgres", "/usr/lib/postgresql/*/bin", func(s *Server, program string) error {
		data := filepath.Join(s.dir, "data")
		s.command = []string{program, "-D", data, "-h", host, "-p", s.port, "-k", "", "-F", "-c", "shared_buffers=16MB", "-c", "lc_messages=C"}
		s.ready, s.shutdown = "ready to accept connections", syscall.SIGINT
		initdb := s.cmd(filepath.Join(filepath.Dir(program), "initdb"), "-D", data, "-U", "postgres", "-A", "trust", "-N", "--no-locale", "-E", "UTF8")
		if out, err := initdb.CombinedOutput(); err != nil {
			return fmt.Errorf("initdb: %w\n%s", err, out)
		}
		return nil
	})
}

// MariaDB starts a server that lets any user in, and has the database "test".
func MariaDB() (*Server, error) {
	return start("mariadbd", "/usr/sbin", func(s *Server, program string) error {
		s.command = []string{
			program, "--no-defaults", "--datadir=" + s.dir, "--tmpdir=" + s.dir, "--socket=" + filepath.Join(s.dir, "socket"),
			"--bind-address=" + host, "--port=" + s.port, "--skip-grant-tables", "--skip-name-resolve",
			"--innodb-buffer-pool-size=16M", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=2",
		}
		s.ready, s.shutdown = "ready for connections", syscall.SIGTERM
		database := filepath.Join(s.dir, "test")
		return errors.Join(os.Mkdir(database, 0o700), giveToServer(database))
	})
}

func start(name, debianDir string, prepare func(s *Server, program string) error) (*Server, error) {
	program, err := find(name, debianDir)
	if err != nil {
		return nil, err
	}
	s := new(Server)
	if s.port, err = freeport.On(host); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "seawall-"+name); err != nil {
		return nil, err
	}
	if err = giveToServer(s.dir); err == nil {
		err = prepare(s, program)
	}
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// find looks on PATH, and then where Debian puts a server.
func find(name, debianDir string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return filepath.EvalSymlinks(path)
	}
	if paths, _ := filepath.Glob(filepath.Join(debianDir, name)); len(paths) > 0 {
		return paths[len(paths)-1], nil
	}
	return "", fmt.Errorf("%s is %w", name, ErrNotInstalled)
}

func (s *Server) cmd(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, asServer()
	return cmd
}

// Addr returns the server's host and port.
func (s *Server) Addr() string { return net.JoinHostPort(host, s.port) }

// Start brings a stopped server back, and returns once it takes connections.
func (s *Server) Start() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := s.cmd(s.command[0], s.command[1:]...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running, s.exited = cmd, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
	for giveUp := time.After(time.Minute); ; {
		text, _ := os.ReadFile(log.Name())
		if bytes.Contains(text, []byte(s.ready)) {
			return nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-exited:
		case <-giveUp:
		}
		text, _ = os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start:\n%s", s.command[0], text)
	}
}

// Stop shuts the server down as an operator would, and waits until it has gone.
func (s *Server) Stop() {
	if s.running == nil {
		return
	}
	if s.running.Process.Signal(s.shutdown) != nil {
		_ = s.running.Process.Kill()
	}
	<-s.exited
	s.running = nil
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	s.Stop()
	_ = os.RemoveAll(s.dir)
}
