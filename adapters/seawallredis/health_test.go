package seawallredis_test

import (
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis"
	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
)

// A journal is a fleet's log.
type journal struct{ testkit.Journal }

func journalOf(f *fleettest.Fleet) *journal {
	j := new(journal)
	f.Config.Logger = slog.New(slog.NewTextHandler(j, nil))
	return j
}

func (j *journal) count(words string) int { return strings.Count(j.String(), words) }

func isDownFor(errorType string) func(*fleettest.Replica) bool {
	return func(r *fleettest.Replica) bool {
		v := r.View()
		return !v.Linked && pipeline.ErrorType(v.LinkError) == errorType
	}
}

// repeat calls do at a steady pace, for so long.
func repeat(gap, lasting time.Duration, do func()) {
	for end := time.Now().Add(lasting); time.Now().Before(end); time.Sleep(gap) {
		do()
	}
}

func TestNoFloodOfNewsPassesTheScriptRate(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		r := f.Add(1)[0]
		before := len(r.Wire.Runs())
		repeat(5*time.Millisecond, 5*time.Second, func() {
			f.Mini.Publish(f.Key("v1:wake"), "* another")
			r.ForceOpen()
			r.Reset()
		})
		if sent := len(r.Wire.Runs()) - before; sent < 50 || sent > 20+50 {
			t.Errorf("sent %d scripts in 5 s, want a burst of 20 and 10 a second", sent)
		}
	})
}

func TestAStoreThatKeepsLosingKeysIsCalledDownAndGetsOnlyHeartbeats(t *testing.T) {
	for _, gap := range []time.Duration{20 * time.Millisecond, 2 * time.Second, 4 * time.Second} {
		t.Run(fmt.Sprint("every ", gap), func(t *testing.T) {
			fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
				log := journalOf(f)
				all := f.AddCallers(2)
				evict := func() { f.Mini.Del(f.Key("v1:sessions")) }
				repeat(gap, 12*time.Second, evict)
				before := len(all[0].Wire.Runs())
				repeat(gap, 8*time.Second, func() {
					evict()
					testkit.Equal(t, "down, for lost data", isDownFor("data_lost")(all[0]), true)
					testkit.Is(t, all[0].OrderPeers(t.Context(), breaker.OrderForceOpen), seawallredis.ErrLinkDown, breaker.ErrOrderNotSent)
				})
				if sent := len(all[0].Wire.Runs()) - before; sent > 9 {
					t.Errorf("sent %d scripts in 8 s", sent)
				}
				testkit.Equal(t, "warnings", log.count("reason=data_lost"), len(all))

				f.Await("it is up again", all, fleettest.IsLinked)
				testkit.Equal(t, "the reason while it is up", all[0].View().LinkError, nil)
				testkit.Equal(t, "notices", log.count("is up"), len(all))
				fleettest.Trip(all...)
				f.Await("a quorum forms", all, fleettest.InOutage)
			})
		})
	}
}

func TestAFullRedisIsNeitherFloodedNorCalledUp(t *testing.T) {
	t.Parallel()
	fleettest.NeedRedis(t)
	var running sync.WaitGroup
	defer running.Wait()
	for _, policy := range []string{"noeviction", "volatile-ttl", "volatile-lru", "allkeys-lru"} {
		running.Go(func() {
			t.Run(policy, func(t *testing.T) {
				s := fleettest.StartServer(t, "redis-server", "maxmemory-policy "+policy)
				f := fleettest.New(t, s.Store())
				log := journalOf(f)
				all := f.AddCallers(2)
				testkit.Is(t, s.Admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
				f.Await("the links are down", all, func(r *fleettest.Replica) bool {
					return isDownFor("store_full")(r) || isDownFor("data_lost")(r)
				})
				began, before := time.Now(), len(all[0].Wire.Runs())
				f.Hold("they stay down", all, fleettest.IsAlone)
				// The first few tries after an error come sooner than a heartbeat.
				if sent, took := len(all[0].Wire.Runs())-before, time.Since(began); sent > 8+int(2*took.Seconds()) {
					t.Errorf("sent %d scripts in %v", sent, took)
				}
				testkit.Equal(t, "the log says why", log.count("reason=store_full")+log.count("reason=data_lost") >= len(all), true)

				testkit.Is(t, s.Admin.ConfigSet(t.Context(), "maxmemory", "0").Err())
				fleettest.Trip(all...)
				f.Await("a quorum forms once there is room", all, fleettest.InOutage)
			})
		})
	}
}

func TestTheViewSaysWhyTheLinkIsDown(t *testing.T) {
	fleettest.Virtually(t, func(t *testing.T, f *fleettest.Fleet) {
		log := journalOf(f)
		all := f.Add(1)
		for errorType, reply := range map[string]string{
			"store_full": "OOM command not allowed", "read_only": "READONLY You can't write against a read only replica",
			"not_permitted": "NOPERM no permissions", "redis_error": "BUSY Redis is busy",
		} {
			f.Mini.SetError(reply)
			f.Await("it is down for "+errorType, all, isDownFor(errorType))
			testkit.Is(t, all[0].OrderPeers(t.Context(), breaker.OrderReset), breaker.ErrOrderNotSent)
			time.Sleep(5 * time.Second)
			testkit.Equal(t, "warnings of "+errorType, log.count("reason="+errorType), 1)
		}
		f.Mini.SetError("")
		f.Await("it is up", all, fleettest.IsLinked)
		all[0].Wire.Cut.Store(true)
		f.Await("it is down for silence", all, isDownFor("timeout"))
	})
}

// aclUser returns a fleet whose replicas log in under the ACL line that the docs
// give, after a change to it.
func aclUser(t *testing.T, change *strings.Replacer, cluster bool) (*fleettest.Fleet, *fleettest.Server) {
	fleettest.NeedRedis(t)
	page, err := os.ReadFile("../../docs/connect/fleet.md")
	testkit.Is(t, err)
	line := change.Replace(string(regexp.MustCompile(`(?m)^user seawall .*$`).Find(page)))
	o := redis.UniversalOptions{Username: "seawall", Password: "PASSWORD", ClientName: "checkout", IsClusterMode: cluster}
	var s *fleettest.Server
	if cluster {
		s = fleettest.StartCluster(t, 1, line)[0]
	} else {
		s, o.DB = fleettest.StartServer(t, "redis-server", line), 3
	}
	o.Addrs = []string{s.Addr()}
	f := fleettest.New(t, fleettest.Store{Client: func(d fleettest.Dialer) redis.UniversalClient {
		o := o
		o.Dialer = d
		return redis.NewUniversalClient(&o)
	}})
	f.Breaker.OpenFor = 100 * time.Millisecond
	return f, s
}

func TestTheDocumentedACL(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	defer running.Wait()
	run := func(name string, test func(*testing.T)) { running.Go(func() { t.Run(name, test) }) }
	for name, cluster := range map[string]bool{"is enough for a server": false, "is enough for a cluster": true} {
		run(name, func(t *testing.T) {
			f, s := aclUser(t, strings.NewReplacer(), cluster)
			all := f.AddCallers(3)
			opensAndRecovers(f, all)
			all[0].Order(breaker.OrderForceOpen)
			all[0].Order(breaker.OrderReset)
			for _, r := range all {
				r.Leave()
			}
			denied, err := s.Admin.ACLLog(t.Context(), 10).Result()
			testkit.Is(t, err)
			for _, entry := range denied {
				t.Errorf("the ACL denied %s", entry.Object)
			}
		})
	}
	run("without TIME says so", func(t *testing.T) {
		f, _ := aclUser(t, strings.NewReplacer(" +time", ""), false)
		f.Await("it is down", []*fleettest.Replica{f.Start()}, isDownFor("not_permitted"))
	})
	run("without the channels works, and says so", func(t *testing.T) {
		f, _ := aclUser(t, strings.NewReplacer(" &seawall:*", ""), false)
		log := journalOf(f)
		opensAndRecovers(f, f.AddCallers(3))
		testkit.Equal(t, "warnings", log.count("refuses the fleet's channel"), 3)
	})
}
