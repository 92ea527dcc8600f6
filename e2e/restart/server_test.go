//go:build linux

package restart_test

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

const latency = 20 * time.Millisecond

// The test binary is also the server.
func TestMain(m *testing.M) {
	if address := os.Getenv("SERVE_AT"); address != "" {
		log.Fatal(serve(address, os.Getenv("SERVE_JOURNAL")))
	}
	os.Exit(m.Run())
}

// serve writes the body of each POST to the journal before it answers. It starts
// to listen when it is told to, so that a restart takes no longer than was meant.
func serve(address, journal string) error {
	writes, err := os.OpenFile(journal, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	fmt.Println("loaded")
	if _, err := fmt.Scanln(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	go func() {
		_, _ = fmt.Scanln() // until the test has gone
		os.Exit(0)
	}()
	return http.Serve(listener, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if id, err := io.ReadAll(r.Body); err == nil && len(id) > 0 {
			fmt.Fprintf(writes, "%s\n", id)
		}
		time.Sleep(latency)
	}))
}

// A server is a process of its own.
type server struct {
	*os.Process
	in  io.Writer
	out *bufio.Scanner
}

// A site is one address, and the journal of the servers that listen there.
type site struct{ address, journal string }

// newSite has an address of its own on loopback, whose port no other test can
// take while its server is down.
func newSite(t *testing.T, host int) (*site, *server) {
	t.Helper()
	s := &site{fmt.Sprintf("127.0.77.%d:0", host), filepath.Join(t.TempDir(), "journal")}
	first := s.load(t)
	s.address = first.listen()
	return s, first
}

func (s *site) load(t *testing.T) *server {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), "SERVE_AT="+s.address, "SERVE_JOURNAL="+s.journal), os.Stderr
	in, err := cmd.StdinPipe()
	testkit.Is(t, err)
	out, err := cmd.StdoutPipe()
	testkit.Is(t, err)
	testkit.Is(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	loaded := &server{cmd.Process, in, bufio.NewScanner(out)}
	loaded.out.Scan()
	return loaded
}

func (s *server) listen() (address string) {
	fmt.Fprintln(s.in)
	s.out.Scan()
	return s.out.Text()
}

// runs counts how often each write ran.
func (s *site) runs(t *testing.T) map[string]int {
	t.Helper()
	text, err := os.ReadFile(s.journal)
	testkit.Is(t, err)
	runs := map[string]int{}
	for id := range strings.FieldsSeq(string(text)) {
		runs[id]++
	}
	return runs
}
