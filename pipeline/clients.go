package pipeline

// This file knows the errors of other people's clients, by their methods and
// with no import of any. A few clients have fields or fixed text and no methods.

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"syscall"
)

// causes returns the errors directly inside err.
func causes(err error) []error {
	switch e := err.(type) { //nolint:errorlint // one step of a walk
	case interface{ Unwrap() []error }:
		return e.Unwrap()
	case interface{ Unwrap() error }:
		if cause := e.Unwrap(); cause != nil {
			return []error{cause}
		}
	case *ran:
		return []error{e.err}
	}
	return nil
}

// ClassOf returns what a client's error means by itself, whatever marks it has:
// the class of a dependency's reply, or ClassFailure for a timeout or an error of
// the network. For any other it returns ClassDefault.
func ClassOf(err error) Class {
	if findReply(err) == ClassDefault && fateOf(err) == unknown {
		return ClassDefault
	}
	return classOfReply(err)
}

// classOfReply returns what a dependency's own reply in err means, or else
// ClassFailure. An answer that is joined with a lost one is no answer.
func classOfReply(err error) Class {
	class := findReply(err)
	if class == ClassDefault || class == ClassExpected && hasLostSibling(err) {
		return ClassFailure
	}
	return class
}

func findReply(err error) Class {
	class := replyClass(err)
	if class == ClassDefault {
		for _, cause := range causes(err) {
			class = max(class, findReply(cause))
		}
	}
	return class
}

func hasLostSibling(err error) bool {
	if e, ok := err.(*explained); ok { //nolint:errorlint // a late answer is still one
		return hasLostSibling(e.last)
	}
	inside := causes(err)
	if len(inside) == 1 {
		return hasLostSibling(inside[0])
	}
	return slices.ContainsFunc(inside, func(cause error) bool { return fateOf(cause) != unknown })
}

func replyClass(err error) Class {
	switch e := err.(type) { //nolint:errorlint // one step of a walk
	case nil:
		return ClassDefault
	case interface{ RedisError() }:
		return classOfRedisReply(err.Error())
	case interface{ SQLState() string }:
		return classOfSQLState(e.SQLState())
	case interface{ HTTPStatusCode() int }:
		return classOfStatus(e.HTTPStatusCode(), err)
	case interface{ StatusCode() int }:
		return classOfStatus(e.StatusCode(), err)
	case interface{ HTTPCode() int }:
		return classOfStatus(e.HTTPCode(), err)
	}
	return classByFields(err)
}

// classByFields is for the SDKs of OpenAI, Anthropic and Azure, and the drivers
// of MySQL and SQLite.
func classByFields(err error) Class {
	if slices.Contains(plainErrorTypes, reflect.TypeOf(err)) {
		return ClassDefault
	}
	v := reflect.Indirect(reflect.ValueOf(err))
	if v.Kind() != reflect.Struct || v.Type().PkgPath() == ownPackage {
		return ClassDefault
	}
	if status := ownField(v, "StatusCode"); status.CanInt() {
		return classOfStatus(int(status.Int()), err)
	}
	if state, number := ownField(v, "SQLState"), ownField(v, "Number"); state.Kind() == reflect.Array && number.CanUint() {
		if code, ok := reflect.TypeAssert[[5]byte](state); ok {
			return cmp.Or(mySQLClasses[number.Uint()], classOfSQLState(string(code[:])))
		}
	}
	if strings.Contains(v.Type().PkgPath(), "sqlite") {
		if coded, ok := err.(interface{ Code() int }); ok {
			return cmp.Or(sqliteClasses[int64(coded.Code())&0xff], ClassFailure)
		} else if code := ownField(v, "Code"); code.CanInt() {
			return cmp.Or(sqliteClasses[code.Int()], ClassFailure)
		}
	}
	return ClassDefault
}

// Most errors are of these types, or from this package, and are not worth a search
// for fields.
var (
	plainErrorTypes = []reflect.Type{
		reflect.TypeOf(io.EOF), reflect.TypeOf(context.DeadlineExceeded), reflect.TypeOf(fmt.Errorf("%w", io.EOF)),
		reflect.TypeOf(fmt.Errorf("%w%w", io.EOF, io.EOF)), reflect.TypeOf(errors.Join(io.EOF, io.EOF)),
	}
	ownPackage = reflect.TypeFor[wrapper]().PkgPath()
)

// ownField looks at no embedded struct, whose pointer could be nil.
func ownField(v reflect.Value, name string) reflect.Value {
	if field, ok := v.Type().FieldByName(name); ok && len(field.Index) == 1 {
		return v.Field(field.Index[0])
	}
	return reflect.Value{}
}

var redisNotNow = []string{
	"LOADING", "READONLY", "CLUSTERDOWN", "MASTERDOWN", "TRYAGAIN", "BUSY", "NOREPLICAS", "OOM", "MISCONF", "MOVED", "ASK",
}

func classOfRedisReply(reply string) Class {
	code, rest, _ := strings.Cut(strings.TrimPrefix(reply, "ERR "), " ")
	if slices.Contains(redisNotNow, code) || strings.HasPrefix(rest, "number of clients") || strings.Contains(rest, "-READONLY") {
		return ClassFailure
	}
	return ClassExpected
}

func classOfSQLState(state string) Class {
	if len(state) != 5 {
		return ClassDefault
	}
	switch state {
	case "40001", "40P01": // a serialization failure, a deadlock
		return ClassUncounted
	case "25006", "40003": // a read-only server, as after a failover; an unknown outcome
		return ClassFailure
	}
	switch state[:2] {
	case "08", "53", "57", "58", "70", "F0", "XX", "HY", "00", "\x00\x00": // the connection, the server, or no state at all
		return ClassFailure
	}
	return ClassExpected
}

// mySQLClasses has the errors whose state, HY000, says nothing.
var mySQLClasses = map[uint64]Class{
	1205: ClassUncounted, // a wait for a lock timed out
	1020: ClassUncounted, // a row has changed since the snapshot, in MariaDB
	1093: ClassExpected,  // a table is both updated and selected from
	1111: ClassExpected,  // a misplaced aggregate
	1210: ClassExpected,  // wrong arguments
	1267: ClassExpected,  // a mix of collations, as an emoji in an argument can cause
	1270: ClassExpected,  // likewise
	1271: ClassExpected,  // likewise
	3988: ClassExpected,  // likewise, in MySQL 8
	1300: ClassExpected,  // an invalid string
	1390: ClassExpected,  // too many placeholders
	1525: ClassExpected,  // a wrong date
	1364: ClassExpected,  // a field has no default
	1366: ClassExpected,  // a wrong value
	3819: ClassExpected,  // a check constraint
	1203: ClassFailure,   // too many connections, with state 42000
	1226: ClassFailure,   // a user's resource limit, likewise
}

// sqliteClasses goes by the primary result code.
var sqliteClasses = map[int64]Class{
	1: ClassExpected, 18: ClassExpected, 19: ClassExpected, 20: ClassExpected, 25: ClassExpected, // ERROR, TOOBIG, CONSTRAINT, MISMATCH, RANGE
	5: ClassUncounted, 6: ClassUncounted, // BUSY, LOCKED
}

func classOfStatus(status int, err error) Class {
	switch {
	case status < 400:
		return ClassDefault
	case status >= 500:
		return ClassFailure
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, isThrottling(err):
		return ClassUncounted
	}
	return ClassExpected
}

// isThrottling knows the codes with which AWS says "not now" under status 400.
func isThrottling(err error) bool {
	if coded, ok := err.(interface{ ErrorCode() string }); ok {
		code := coded.ErrorCode()
		return strings.Contains(code, "Throttl") || slices.Contains(awsNotNow, code)
	}
	return slices.ContainsFunc(causes(err), isThrottling)
}

var awsNotNow = []string{
	"ProvisionedThroughputExceededException", "RequestLimitExceeded", "TooManyRequestsException", "SlowDown",
	"BandwidthLimitExceeded", "PriorRequestNotComplete", "TransactionInProgressException", "RequestTimeout",
	"RequestTimeoutException", "LimitExceededException",
}

// A fate is what an error shows of a request.
type fate uint8

const (
	unknown   fate = iota
	neverSent      // it did not leave
	lost           // it may have run, and its answer did not arrive
)

// answerWasLost reports whether the function may have done its work, although
// it returned err. timedOut is whether a limit had passed by then.
func answerWasLost(err error, timedOut bool) bool {
	f := fateOf(err)
	return f == lost || timedOut && f != neverSent
}

func fateOf(err error) fate {
	switch e := err.(type) { //nolint:errorlint // one step of a walk
	case nil:
		return unknown
	case *repeatable:
		if !e.spent { // a spent one wraps the mark itself, and whatever was joined to that
			return unknown
		}
	case *net.DNSError:
		return neverSent
	case *net.OpError:
		if e.Op == "dial" || e.Op == "proxyconnect" {
			return neverSent
		} else if strings.HasPrefix(e.Op, "read") || strings.HasPrefix(e.Op, "write") {
			return lost
		}
	case interface{ SafeToRetry() bool }:
		if e.SafeToRetry() {
			return neverSent
		}
		return lost
	case interface{ SQLState() string }:
		if state := e.SQLState(); state == "08007" || state == "40003" { // the outcome is unknown
			return lost
		}
	}
	inside := causes(err)
	if len(inside) == 0 && showsLoss(err) {
		return lost
	}
	worst := unknown
	for _, cause := range inside {
		worst = max(worst, fateOf(cause))
	}
	return worst
}

// showsLoss is for an error that wraps no other.
func showsLoss(err error) bool {
	switch err { //nolint:errorlint // one step of a walk
	case io.EOF, io.ErrClosedPipe, net.ErrClosed, syscall.ECONNRESET, syscall.ECONNABORTED, syscall.EPIPE,
		driver.ErrBadConn: // which lib/pq also gives for a COMMIT that got no answer
		return true
	}
	text := err.Error()
	says := func(phrase string) bool { return strings.Contains(text, phrase) }
	return isTimeout(err) || text == "invalid connection" || // MySQL's driver
		slices.ContainsFunc(lossPhrases, says) ||
		!says("dial ") && slices.ContainsFunc(lossEndings, func(ending string) bool { return strings.HasSuffix(text, ending) })
}

// lossPhrases are in the errors of net/http and gRPC that have no type to tell.
var lossPhrases = []string{
	"unexpected EOF", "malformed HTTP ", "malformed MIME header", "malformed chunked encoding", "suspiciously long trailer", // a response cut short
	"stream error: ", "http2: client connection lost", "http2: server sent GOAWAY and closed",
	"http2: client connection force closed", "http: server closed idle connection",
	"rpc error: code = DeadlineExceeded", "rpc error: code = Unavailable desc = error reading from server",
	"rpc error: code = Unavailable desc = closing transport", "rpc error: code = Unavailable desc = transport is closing",
	"rpc error: code = Unavailable desc = keepalive ping failed", "rpc error: code = Internal desc = stream terminated by RST_STREAM",
}

// lossEndings are what is left of the standard errors after wrapping with %v.
var lossEndings = []string{
	": EOF", "connection reset by peer", "broken pipe", "use of closed network connection", "driver: bad connection",
	"i/o timeout", "connection timed out", "context deadline exceeded", "awaiting headers)", "while reading body)",
	"timeout awaiting response headers",
}
