package seawallredis_test

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/seawall-go/seawall/adapters/seawallredis/testsupport/fleettest"
)

func TestAUserWithNoPasswordJoins(t *testing.T) {
	t.Parallel()
	options, err := redis.ParseURL("redis://fleet@replaced?auth_empty_password=true")
	if err != nil {
		t.Skipf("go-redis %s cannot log in with an empty password: %v", redis.Version(), err)
	}
	fleettest.NeedRedis(t)
	s := fleettest.StartServer(t, "redis-server", "user default off\nuser fleet on nopass ~* &* +@all")
	f := fleettest.New(t, fleettest.Store{Client: func(d fleettest.Dialer) redis.UniversalClient {
		o := *options
		o.Addr, o.Dialer = s.Addr(), d
		return redis.NewClient(&o)
	}})
	f.Await("it has joined", f.Add(1), fleettest.IsLinked)
}
