package seawallredis

import "time"

const (
	// lookEvery is how often a replica looks at its own pipelines. A trip, or a
	// wake-up from the fleet, does not wait for it.
	lookEvery = 250 * time.Millisecond
	// restPerCircuit spaces the looks further where there are tens of thousands of
	// circuits, so that looking takes a small share of one core.
	restPerCircuit = 20 * time.Microsecond
	// scriptsPerSecond and scriptBurst bound what a replica asks of Redis.
	scriptsPerSecond, scriptBurst = 10, 20
	// heartbeat is the longest that a replica goes without an exchange.
	heartbeat = time.Second
	// answerWithin is how long Redis has to answer, before the link is down.
	answerWithin = 2 * time.Second
	// replicaLasts is how long the fleet remembers a silent replica. It is over
	// heartbeat + answerWithin, so a replica knows that it is cut off before its
	// lease passes on.
	replicaLasts = 5 * time.Second
	// partWithin bounds each step of leaving.
	partWithin = 500 * time.Millisecond

	// rollCall is the time that replicas get to say that they too are calling.
	rollCall = 50 * time.Millisecond
	// regroup is how long a replica with a new session holds back its votes after
	// the last arrival, up to longestRegroup in all. A set Quorum does not depend
	// on who has arrived, and so does not wait.
	regroup, longestRegroup = 3 * time.Second, 15 * time.Second
	// After lossesToGiveUp sessions are lost, less than lossesApart from each other
	// on average, the link is down until one has lasted that long.
	lossesToGiveUp, lossesApart = 3, 5 * time.Second
	// orphanedAfter is how long a circuit that the fleet opened stays open, with
	// no evidence of its own, once the fleet has no record of the outage.
	orphanedAfter = regroup + 2*heartbeat
	// unusedTurn is how long a replica without calls keeps the lease from others.
	unusedTurn = time.Second
	// resetsLast is how long a reset is remembered.
	resetsLast = 24 * time.Hour
)
