package breaker

// A State is the position of a circuit.
type State uint8

// The states.
const (
	Closed   State = iota // calls go through
	Open                  // calls are refused
	HalfOpen              // a few probes go through
)

// String returns "closed", "open" or "half_open".
func (s State) String() string { return [...]string{"closed", "open", "half_open"}[s] }

// A Cause is why a circuit is in its state. A new circuit has none.
type Cause string

// The causes.
const (
	CauseFailureRate         Cause = "failure_rate"
	CauseSlowRate            Cause = "slow_rate"
	CauseConsecutiveFailures Cause = "consecutive_failures"
	CauseAllFailing          Cause = "all_failing" // adaptive: attempts have failed, and none succeeded
	CauseNoAnswer            Cause = "no_answer"   // adaptive: attempts have gone unanswered
	CauseProbeFailed         Cause = "probe_failed"
	CauseWaitOver            Cause = "wait_over"
	CauseProbesSucceeded     Cause = "probes_succeeded"
	CauseForced              Cause = "forced"
	CauseReset               Cause = "reset"

	// These come from the breaker's [Peers].
	CausePeersOpened    Cause = "peers_opened"
	CausePeersRecovered Cause = "peers_recovered"
	CausePeersForced    Cause = "peers_forced"
	CausePeersReset     Cause = "peers_reset"
)

func (c Cause) learnt() bool { return c == CauseAllFailing || c == CauseNoAnswer }
