package seawallredis

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"net"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed sync.lua
var scriptSource string

var script = redis.NewScript(scriptSource)

// A link is the connections to Redis from one failure to the next. Each starts
// afresh, and so finds the new server after a failover.
type link struct {
	client redis.UniversalClient
	own    bool
	// scripts is client, behind the hooks of the user's if those can be had.
	scripts redis.Scripter
	// life ends when the link is closed, and cuts its connections.
	life    context.Context
	cut     context.CancelFunc
	workers sync.WaitGroup
	// busy is full while the script runs, so that a goodbye overtakes nothing.
	busy chan struct{}
	// answered is whether Redis has, so that a goodbye is worth waiting for.
	answered bool
}

// newLink copies the client where it can, because go-redis interrupts a read
// only when its connection is closed.
func newLink(ctx context.Context, client redis.UniversalClient) *link {
	l := &link{client: client, own: true, busy: make(chan struct{}, 1)}
	// An open circuit on a client from NewClient must not stop the order that resets it.
	l.life, l.cut = context.WithCancel(exempt(context.WithoutCancel(ctx)))
	switch c := client.(type) {
	case interface{ Options() *redis.Options }:
		o := c.Options()
		l.client = redis.NewClient(withNewerOptions(o, &redis.Options{
			Network: o.Network, Addr: o.Addr, DB: o.DB, Dialer: l.dialWith(o.Dialer),
			OnConnect: o.OnConnect, ClientName: o.ClientName,
			Username: o.Username, Password: o.Password,
			CredentialsProvider: o.CredentialsProvider, CredentialsProviderContext: o.CredentialsProviderContext,
			StreamingCredentialsProvider: o.StreamingCredentialsProvider,
			Protocol:                     2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1,
		}))
	case interface{ Options() *redis.ClusterOptions }:
		o := c.Options()
		dial := o.Dialer
		if dial == nil {
			dial = redis.NewDialer(&redis.Options{TLSConfig: o.TLSConfig})
		}
		l.client = redis.NewClusterClient(withNewerOptions(o, &redis.ClusterOptions{
			Addrs: o.Addrs, ClusterSlots: o.ClusterSlots, NewClient: o.NewClient, Dialer: l.dialWith(dial),
			OnConnect: o.OnConnect, ClientName: o.ClientName,
			Username: o.Username, Password: o.Password,
			CredentialsProvider: o.CredentialsProvider, CredentialsProviderContext: o.CredentialsProviderContext,
			StreamingCredentialsProvider: o.StreamingCredentialsProvider,
			Protocol:                     2, DisableIdentity: true, DialerRetries: 1, DisableRoutingPolicies: true,
		}))
	default:
		l.own = false
	}
	l.scripts = l.client
	if c, ok := client.(cloner); ok && l.own {
		hooked := c.Conn()
		hooked.AddHook(detour{l.client})
		l.scripts = hooked
	}
	return l
}

// withNewerOptions copies, by name, an option that the oldest go-redis that we
// support does not have. It returns to.
func withNewerOptions[O redis.Options | redis.ClusterOptions](from, to *O) *O {
	const name = "AuthEmptyPassword" // since 9.24
	if option := reflect.ValueOf(from).Elem().FieldByName(name); option.IsValid() {
		reflect.ValueOf(to).Elem().FieldByName(name).Set(option)
	}
	return to
}

// A cloner's Conn copies a client with its hooks. Behind a detour the copy takes
// no connection, and needs no closing.
type cloner interface{ Conn() *redis.Conn }

// A detour is the innermost hook. It sends commands through another client.
type detour struct{ to redis.UniversalClient }

func (d detour) ProcessHook(redis.ProcessHook) redis.ProcessHook { return d.to.Process }
func (detour) DialHook(next redis.DialHook) redis.DialHook       { return next }

func (detour) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

func (l *link) dialWith(dial dialer) dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		if err := l.life.Err(); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(l.life, cancel)()
		conn, err := dial(ctx, network, addr)
		if err == nil {
			context.AfterFunc(l.life, func() { conn.Close() })
		}
		return conn, err
	}
}

// close does not wait long for a worker that is stuck on a connection which is
// not the link's to cut, such as one to a Sentinel.
func (l *link) close() {
	l.cut()
	done := make(chan struct{})
	go func() {
		defer close(done)
		if l.own {
			l.client.Close()
		}
		l.workers.Wait()
	}()
	select {
	case <-done:
	case <-time.After(partWithin):
	}
}

// exchange runs the script.
func (l *link) exchange(ctx context.Context, keys []string, m message) (reply, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return reply{}, err
	}
	select {
	case l.busy <- struct{}{}:
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
	answer := make(chan *redis.Cmd, 1)
	l.workers.Go(func() {
		answer <- script.Run(l.life, l.scripts, keys, text)
		<-l.busy
	})
	select {
	case cmd := <-answer:
		fields, err := cmd.StringSlice()
		if err != nil {
			return reply{}, err
		}
		l.answered = true
		return readReply(fields)
	case <-time.After(answerWithin):
		return reply{}, errNoAnswer
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
}

// listen calls hear with each message on the channel until the link is closed,
// and with "" whenever some may have been missed. It calls refused if Redis does
// not allow the channel.
func (l *link) listen(channel string, hear func(string), refused func(error)) {
	l.workers.Go(func() {
		for wait := lookEvery; ; wait = min(2*wait, time.Minute) {
			if worked, err := l.subscribe(channel, hear); worked {
				wait = lookEvery
			} else if redis.HasErrorPrefix(err, "NOPERM") {
				refused(err)
			}
			select {
			case <-time.After(wait):
			case <-l.life.Done():
				return
			}
		}
	})
}

// subscribe returns when the subscription breaks, with whether it ever worked.
func (l *link) subscribe(channel string, hear func(string)) (worked bool, why error) {
	const pingAfter = 15 * time.Second
	sub := l.client.Subscribe(l.life, channel)
	defer sub.Close()
	defer context.AfterFunc(l.life, func() { sub.Close() })()
	for within := answerWithin; ; {
		received, err := sub.ReceiveTimeout(l.life, within)
		if errors.Is(err, os.ErrDeadlineExceeded) && within == pingAfter && sub.Ping(l.life) == nil {
			within = answerWithin
			continue
		} else if err != nil {
			return worked, err
		}
		worked, within = true, pingAfter
		switch r := received.(type) {
		case *redis.Subscription:
			hear("")
		case *redis.Message:
			hear(r.Payload)
		}
	}
}
