package pipeline_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// These have the shapes of real clients' errors. The adapters' tests use the
// clients themselves.
type (
	redisError string
	sqlError   string
	awsError   struct {
		status int
		cause  error
	}
	awsCode    string
	fieldError struct{ StatusCode int }
	mySQLError struct {
		Number   uint16
		SQLState [5]byte
	}
	embedsNil struct{ *fieldError }
)

func (e redisError) Error() string      { return string(e) }
func (redisError) RedisError()          {}
func (e sqlError) Error() string        { return "SQLSTATE " + string(e) }
func (e sqlError) SQLState() string     { return string(e) }
func (*awsError) Error() string         { return "aws" }
func (e *awsError) HTTPStatusCode() int { return e.status }
func (e *awsError) Unwrap() error       { return e.cause }
func (e awsCode) Error() string         { return string(e) }
func (e awsCode) ErrorCode() string     { return string(e) }
func (*fieldError) Error() string       { return "sdk" }
func (*mySQLError) Error() string       { return "mysql" }

func TestRepliesOfClientsAreJudgedByWhatTheySay(t *testing.T) {
	type verdict struct {
		health   pipeline.Health
		attempts int
	}
	answer, conflict, notNow := verdict{pipeline.Healthy, 1}, verdict{pipeline.Inconclusive, 3}, verdict{pipeline.Unhealthy, 3}
	for _, c := range []struct {
		err  error
		want verdict
	}{
		{redisError("redis: nil"), answer},
		{redisError("WRONGTYPE Operation against a key"), answer},
		{redisError("BUSYGROUP Consumer Group name already exists"), answer},
		{redisError("BUSY Redis is busy running a script"), notNow},
		{redisError("LOADING Redis is loading the dataset in memory"), notNow},
		{redisError("READONLY You can't write against a read only replica."), notNow},
		{redisError("CLUSTERDOWN The cluster is down"), notNow},
		{redisError("ERR max number of clients reached"), notNow},
		{sqlError("23505"), answer},
		{sqlError("22P02"), answer},
		{fmt.Errorf("insert: %w", sqlError("23503")), answer},
		{pipeline.NoRetry(sqlError("23505")), answer},
		{sqlError("40001"), conflict},
		{sqlError("40P01"), conflict},
		{sqlError("08006"), notNow},
		{sqlError("53300"), notNow},
		{sqlError("57P03"), notNow},
		{sqlError("25006"), notNow},
		{sqlError(""), notNow},
		{&mySQLError{1062, [5]byte([]byte("23000"))}, answer},
		{&mySQLError{1213, [5]byte([]byte("40001"))}, conflict},
		{&mySQLError{1290, [5]byte([]byte("HY000"))}, notNow},
		{&awsError{404, awsCode("NoSuchKey")}, answer},
		{&awsError{400, awsCode("ProvisionedThroughputExceededException")}, conflict},
		{&awsError{503, nil}, notNow},
		{&fieldError{400}, answer},
		{&fieldError{408}, conflict},
		{&fieldError{429}, conflict},
		{&fieldError{529}, notNow},
		{embedsNil{}, notNow},
		{pipeline.RetryAfter(&fieldError{409}, time.Millisecond), notNow},
		{errors.Join(sql.ErrNoRows, io.EOF), verdict{pipeline.Unhealthy, 1}},
		{errors.Join(sqlError("23505"), sqlError("57P01")), notNow},
		{errors.Join(redisError("redis: nil"), io.EOF), verdict{pipeline.Unhealthy, 1}},
	} {
		testkit.Virtually(t, c.err.Error(), func(t *testing.T) {
			var seen pipeline.Result
			n := 0
			err := testkit.Build(t, cautious().Use(seenByBreaker(&seen))).Do(t.Context(), counted(&n, returning(c.err)))
			testkit.Equal(t, "verdict", verdict{seen.Health, n}, c.want)
			if c.want == answer {
				wantSame(t, err, c.err)
			}
		})
	}
}

func TestAnAnswerComesBackAsItWasEvenIfLateOrMarkedRepeatable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, miss := testkit.Build(t, cautious()), redisError("redis: nil")
		wantSame(t, p.Do(t.Context(), returning(pipeline.Repeatable(miss))), miss)
		wantSame(t, p.Do(t.Context(), func(context.Context) error {
			time.Sleep(time.Minute)
			return miss
		}), miss)
		wantOutcomes(t, p, pipeline.Success, pipeline.Success)
	})
}

func TestAnAnswerMakesNoPromiseThatNothingRan(t *testing.T) {
	err := build(t).Do(t.Context(), returning(pipeline.Repeatable(errors.Join(sql.ErrNoRows, pipeline.ErrRejected))))
	testkit.Is(t, err, sql.ErrNoRows)
	testkit.Equal(t, "rejected", errors.Is(err, pipeline.ErrRejected), false)
}
