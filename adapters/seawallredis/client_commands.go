package seawallredis

import (
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// traits is what matters here about a command, or several. One that is not
// known has none, and so is a write.
type traits uint8

const (
	reads  traits = 1 << iota // it is safe to send again
	setup                     // it prepares or tidies a connection, and is no call
	upkeep                    // a cluster's client asks it of each node
	blocks                    // it waits for data, for as long as it was told to
	runsScript
	watches

	// Several commands have these only if each does.
	unanimous = reads | setup | upkeep
)

var commands = tableOf(map[traits]string{
	reads | setup:   "hello auth select client readonly readwrite asking unwatch discard",
	reads | upkeep:  "ping command",
	reads | blocks:  "wait waitaof",
	blocks:          "blpop brpop brpoplpush blmove blmovem blmpop bzpopmin bzpopmax bzmpop monitor",
	runsScript:      "eval evalsha fcall",
	reads | watches: "watch",
	reads: `multi exec echo time info role lastsave dbsize pubsub
		exists type ttl pttl expiretime pexpiretime dump object touch keys scan randomkey sort_ro
		get mget getrange substr strlen lcs getbit bitcount bitpos bitfield_ro pfcount
		hget hmget hgetall hkeys hvals hlen hexists hstrlen hrandfield hscan httl hpttl hexpiretime hpexpiretime
		lindex llen lpos lrange
		scard sdiff sinter sintercard sunion sismember smismember smembers srandmember sscan
		zcard zcount zlexcount zdiff zinter zintercard zunion zscore zmscore zrandmember zrank zrevrank zscan
		zrange zrangebylex zrangebyscore zrevrange zrevrangebylex zrevrangebyscore
		geodist geohash geopos geosearch georadius_ro georadiusbymember_ro
		xlen xrange xrevrange xread xpending xinfo eval_ro evalsha_ro fcall_ro
		json.get json.mget json.type json.strlen json.arrlen json.arrindex json.objkeys json.objlen
		ft.search ft.info ft.explain ft.spellcheck ft.sugget ft._list
		ts.get ts.mget ts.range ts.revrange ts.mrange ts.mrevrange ts.info ts.queryindex
		bf.exists bf.mexists bf.card bf.info cf.exists cf.mexists cf.count cf.info cms.query cms.info
		topk.query topk.list topk.info vsim vcard vdim vemb vgetattr vinfo vismember`,
})

func tableOf(lists map[traits]string) map[string]traits {
	table := map[string]traits{}
	for t, names := range lists {
		for name := range strings.FieldsSeq(names) {
			table[name] = t
		}
	}
	return table
}

func traitsOf(cmds []redis.Cmder) traits {
	all, some := unanimous, traits(0)
	for _, cmd := range cmds {
		t := traitsOfOne(cmd)
		all, some = all&t, some|t
	}
	if isTransaction(cmds) {
		some &^= blocks // nothing waits inside one
	}
	return all | some&^unanimous
}

func traitsOfOne(cmd redis.Cmder) traits {
	name := cmd.Name()
	t := commands[name]
	switch name {
	case "xread", "xreadgroup":
		if hasBlockOption(cmd.Args()) {
			t |= blocks
		}
	case "client":
		if hasSubcommand(cmd, "kill", "pause", "unpause", "unblock") {
			t = 0
		}
	case "cluster":
		if hasSubcommand(cmd, "slots", "shards", "nodes", "info", "keyslot") {
			t = reads | upkeep
		}
	}
	// Some commands stream their reply to the caller, who cannot take it back.
	if c, ok := cmd.(interface{ NoRetry() bool }); ok && c.NoRetry() {
		t &^= reads
	}
	return t
}

func hasSubcommand(cmd redis.Cmder, names ...string) bool {
	args := cmd.Args()
	return len(args) > 1 && isWord(args[1], names...)
}

func hasBlockOption(args []any) bool {
	for i := 1; i < len(args) && !isWord(args[i], "streams"); i++ {
		switch {
		case isWord(args[i], "block"):
			return true
		case isWord(args[i], "group"):
			i += 2 // its name, and the consumer's
		}
	}
	return false
}

func isWord(arg any, words ...string) bool {
	text, _ := arg.(string)
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(text, word) })
}

func isTransaction(cmds []redis.Cmder) bool {
	if len(cmds) > 0 && cmds[0].Name() == "asking" {
		cmds = cmds[1:]
	}
	return len(cmds) > 2 && cmds[0].Name() == "multi" && cmds[len(cmds)-1].Name() == "exec" &&
		!slices.ContainsFunc(cmds[1:len(cmds)-1], func(cmd redis.Cmder) bool { return cmd.Name() == "exec" })
}
