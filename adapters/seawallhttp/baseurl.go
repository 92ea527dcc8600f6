package seawallhttp

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A baseURL is a failover target. Its user and its query are its own
// credentials, which go to it and to no other.
type baseURL struct {
	scheme, host string
	// path is escaped, and has no slash at its end.
	path          string
	query         []string
	authorization string
}

// parseBaseURL returns nil for a target that is no HTTP URL.
func parseBaseURL(target string) *baseURL {
	u, err := url.Parse(target)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil
	}
	b := &baseURL{scheme: u.Scheme, host: u.Host, path: strings.TrimRight(u.EscapedPath(), "/"), query: pairsOf(u.RawQuery)}
	if u.User != nil {
		password, _ := u.User.Password()
		b.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password))
	}
	return b
}

func pairsOf(query string) []string {
	return strings.FieldsFunc(query, func(r rune) bool { return r == '&' })
}

func (b *baseURL) isOriginOf(u *url.URL) bool {
	return u.Scheme == b.scheme && hostOf(u.Scheme, u.Host) == hostOf(b.scheme, b.host)
}

// covers reports whether u's path is b's, or is under it.
func (b *baseURL) covers(u *url.URL) bool {
	if b.path == "" {
		return true
	}
	rest, ok := strings.CutPrefix(u.EscapedPath(), b.path)
	return ok && (rest == "" || rest[0] == '/')
}

// climbsOut reports whether the ".." in u's path, which b covers, lead out of b's.
// net/http sends them as they are, and many servers follow them.
func (b *baseURL) climbsOut(u *url.URL) bool {
	if !strings.Contains(u.Path, "..") {
		return false
	}
	rest, _ := url.PathUnescape(strings.TrimPrefix(u.EscapedPath(), b.path))
	return strings.HasPrefix(path.Clean("./"+rest)+"/", "../")
}

func (b *baseURL) hasCredentials() bool { return b.authorization != "" || len(b.query) > 0 }

// rebase returns u, which from covers, as it is under b.
func (b *baseURL) rebase(u *url.URL, from *baseURL) *url.URL {
	moved := &url.URL{Scheme: b.scheme, Host: b.host, RawQuery: u.RawQuery, ForceQuery: u.ForceQuery}
	moved.RawPath = b.path + strings.TrimPrefix(u.EscapedPath(), from.path)
	moved.Path, _ = url.PathUnescape(moved.RawPath) // both parts came from EscapedPath
	if len(from.query)+len(b.query) > 0 {
		kept := slices.DeleteFunc(pairsOf(u.RawQuery), func(pair string) bool { return from.setsKeyOf(pair) || b.setsKeyOf(pair) })
		moved.RawQuery = strings.Join(append(kept, b.query...), "&")
	}
	return moved
}

func (b *baseURL) setsKeyOf(pair string) bool {
	key, _, _ := strings.Cut(pair, "=")
	return slices.ContainsFunc(b.query, func(own string) bool { return strings.HasPrefix(own+"=", key+"=") })
}

// readdress returns a copy of req, which was for from, that goes to u at b.
func (b *baseURL) readdress(req *http.Request, from *baseURL, u *url.URL) *http.Request {
	moved := *req
	moved.URL = u
	if from.isOriginOf(&url.URL{Scheme: from.scheme, Host: req.Host}) { // any other is the caller's choice
		moved.Host = u.Host
	}
	switch {
	case b.authorization != "":
		if moved.Header = req.Header.Clone(); moved.Header == nil {
			moved.Header = http.Header{}
		}
		moved.Header.Set("Authorization", b.authorization)
	case from.authorization != "" && (req.URL.User != nil || req.Header.Get("Authorization") == from.authorization):
		moved.Header = req.Header.Clone()
		moved.Header.Del("Authorization")
	}
	return &moved
}

// baseURLs parses each target once.
type baseURLs struct {
	parsed sync.Map
	added  atomic.Int32
}

func (c *baseURLs) of(target string) *baseURL {
	if known, ok := c.parsed.Load(target); ok {
		b, _ := known.(*baseURL)
		return b
	}
	const most = 10_000 // reloads leave old ones behind
	if c.added.Add(1)%most == 0 {
		c.parsed.Clear()
	}
	b := parseBaseURL(target)
	c.parsed.Store(target, b)
	return b
}
