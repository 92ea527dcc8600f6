package failover

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/seawall-go/seawall/internal/check"
	"github.com/seawall-go/seawall/pipeline"
)

const maxTargets = 1000

// Config is a failover's settings.
type Config struct {
	// Targets are the places that can serve a call, at most 1,000. They mean
	// whatever the function makes of them; under the HTTP transport they are base
	// URLs. Telemetry shows only a target's scheme, host and port.
	Targets []string
	// Spread sends each call to the target with the fewest in flight. By default
	// it goes to the first that is well.
	Spread bool
}

func (c Config) mistakes() []pipeline.Mistake {
	var m check.Mistakes
	that := func(ok bool, value, want string) { check.That(&m, ok, "Targets", value, want) }
	that(len(c.Targets) > 0, "empty", "must have at least one target")
	if len(c.Targets) > maxTargets {
		that(false, fmt.Sprintf("%d long", len(c.Targets)), fmt.Sprintf("must have at most %d targets", maxTargets))
		return m
	}
	list, places := fmt.Sprint(namesOf(c.Targets)), map[string]int{}
	for i, address := range c.Targets {
		var flaw string
		switch trimmed := strings.TrimSpace(address); {
		case trimmed == "":
			flaw = "must not be blank"
		case trimmed != address:
			flaw = "must not begin or end with a space"
		case places[address] > 0:
			flaw = fmt.Sprintf("must differ from target %d", places[address])
		case isBrokenURL(address):
			flaw = "must be a URL such as https://eu.example/v1, with any password percent-encoded"
		}
		if places[address] = i + 1; flaw != "" {
			that(false, list, fmt.Sprintf("target %d %s", i+1, flaw))
		}
	}
	return m
}

// isBrokenURL reports whether address is meant for HTTP, and cannot be used so.
func isBrokenURL(address string) bool {
	scheme, rest, _ := strings.Cut(strings.ToLower(address), ":")
	if scheme != "http" && scheme != "https" || !strings.HasPrefix(rest, "/") {
		return false
	}
	u, err := url.Parse(address)
	return err != nil || u.Hostname() == "" || strings.Contains(u.Host, ",") || u.Fragment != ""
}
