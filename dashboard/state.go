package dashboard

import (
	"time"

	"github.com/seawall-go/seawall/breaker"
	"github.com/seawall-go/seawall/pipeline"
)

// These types are the form of /state.json, which docs/operate/dashboard.md documents.
// Durations are in seconds.

type state struct {
	Version   int       `json:"version"`
	Title     string    `json:"title,omitempty"`
	Now       time.Time `json:"now"`
	Summary   string    `json:"summary"`
	Overrides bool      `json:"overrides"`
	Notices   []notice  `json:"notices,omitempty"`
	Reload    *reload   `json:"reload,omitempty"`
	Pipelines []entry   `json:"pipelines"`
}

type notice struct {
	Kind    string   `json:"kind"`
	Summary string   `json:"summary"`
	Details []string `json:"details,omitempty"`
}

type reload struct {
	At       time.Time `json:"at"`
	Applied  bool      `json:"applied"`
	Problems []string  `json:"problems,omitempty"`
}

// A condition is how a pipeline, or one key of a group, stands at the moment.
type condition struct {
	Status  status   `json:"status"`
	Summary string   `json:"summary"`
	State   string   `json:"state,omitempty"`
	Circuit *circuit `json:"circuit,omitempty"`

	urgency urgency
}

// An entry is a pipeline or a group.
type entry struct {
	Name string `json:"name"`
	condition
	Calls       calls    `json:"calls"`
	Recent      recent   `json:"recent"`
	LastError   *fault   `json:"last_error,omitempty"`
	LastRefusal *fault   `json:"last_refusal,omitempty"`
	History     chart    `json:"history"`
	Policies    []policy `json:"policies,omitempty"`
	Idempotent  bool     `json:"idempotent"`
	Targets     []target `json:"targets,omitempty"`
	Keys        *keys    `json:"keys,omitempty"`
}

type calls struct {
	Total     int64 `json:"total"`
	Success   int64 `json:"success"`
	Failure   int64 `json:"failure"`
	Rejected  int64 `json:"rejected"`
	Cancelled int64 `json:"cancelled"`
}

type recent struct {
	Seconds float64 `json:"seconds"`
	calls
	Retries int64    `json:"retries"`
	Latency *latency `json:"latency,omitempty"`
}

type latency struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
}

type chart struct {
	Step      float64 `json:"step"`
	LastStep  float64 `json:"last_step"`
	Steps     int     `json:"steps"`
	Success   []int64 `json:"success,omitempty"`
	Failure   []int64 `json:"failure,omitempty"`
	Rejected  []int64 `json:"rejected,omitempty"`
	Cancelled []int64 `json:"cancelled,omitempty"`
}

type fault struct {
	Type string    `json:"type"`
	Text string    `json:"text,omitempty"`
	At   time.Time `json:"at,omitzero"`
}

type circuit struct {
	Since     time.Time  `json:"since"`
	Cause     string     `json:"cause,omitempty"`
	NextProbe time.Time  `json:"next_probe,omitzero"`
	Probing   int        `json:"probing,omitempty"`
	RampingUp bool       `json:"ramping_up,omitempty"`
	Window    window     `json:"window"`
	Opens     opensAt    `json:"opens_at"`
	Learnt    *learnt    `json:"learnt,omitempty"`
	Suspicion *suspicion `json:"suspicion,omitempty"`
	Held      int        `json:"held,omitempty"`
	Outage    *outage    `json:"outage,omitempty"`
	Override  *override  `json:"override,omitempty"`
	Shared    *sharing   `json:"shared,omitempty"`
	Fleet     *fleet     `json:"fleet,omitempty"`
	Changes   []change   `json:"changes,omitempty"`

	breaker *breaker.Breaker
	rampUp  time.Duration // how long after Since it still refused some calls
}

type window struct {
	Calls               int     `json:"calls"`
	FailureRate         float64 `json:"failure_rate"`
	SlowRate            float64 `json:"slow_rate"`
	ConsecutiveFailures int     `json:"consecutive_failures"`
}

type opensAt struct {
	FailureRate         float64 `json:"failure_rate,omitempty"`
	SlowRate            float64 `json:"slow_rate,omitempty"`
	ConsecutiveFailures int     `json:"consecutive_failures,omitempty"`
}

type learnt struct {
	Answer   float64 `json:"answer"`
	Overdue  float64 `json:"overdue"`
	BadShare float64 `json:"bad_share"`
}

type suspicion struct {
	Since   time.Time `json:"since"`
	Failed  int       `json:"failed"`
	Overdue int       `json:"overdue"`
}

type outage struct {
	Since time.Time `json:"since"`
	Cause string    `json:"cause"`
	refusals
	Suspicion *suspicion `json:"suspicion,omitempty"`
	Evidence  *evidence  `json:"evidence,omitempty"`
	Error     *fault     `json:"error,omitempty"`
}

type refusals struct {
	Refused       int64 `json:"refused"`
	ForAllSharers bool  `json:"for_all_sharers,omitempty"`
}

type evidence struct {
	window
	Threshold float64 `json:"threshold"`
}

type override struct {
	Operator string    `json:"operator,omitempty"`
	Fleet    bool      `json:"fleet"`
	Since    time.Time `json:"since"`
	refusals
}

type sharing struct {
	Others int      `json:"others"`
	Names  []string `json:"names"`
}

type link struct {
	Linked bool   `json:"linked"`
	Reason string `json:"reason,omitempty"`
	Error  *fault `json:"error,omitempty"`
}

type fleet struct {
	link
	Closed     int  `json:"closed"`
	Open       int  `json:"open"`
	HalfOpen   int  `json:"half_open"`
	Quorum     int  `json:"quorum"`
	Votes      int  `json:"votes"`
	OpenForAll bool `json:"open_for_all"`
	Prober     bool `json:"prober"`

	Override         string    `json:"override,omitempty"`
	OverrideSince    time.Time `json:"override_since,omitzero"`
	OverrideOperator string    `json:"override_operator,omitempty"`
}

type change struct {
	At      time.Time `json:"at"`
	From    string    `json:"from"`
	To      string    `json:"to"`
	Cause   string    `json:"cause"`
	Repeats int       `json:"repeats,omitempty"`
}

type policy struct {
	Name      string     `json:"name"`
	Settings  []pair     `json:"settings,omitempty"`
	Levels    []level    `json:"levels,omitempty"`
	Decisions []decision `json:"decisions,omitempty"`
}

type pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type level struct {
	Name  string `json:"name"`
	State string `json:"state,omitempty"`
	Value int64  `json:"value"`
}

type decision struct {
	Name    string `json:"name"`
	Count   int64  `json:"count"`
	Figures []pair `json:"figures,omitempty"`
}

type keys struct {
	Total    int         `json:"total"`
	Troubled int         `json:"troubled"`
	Matches  int         `json:"matches,omitempty"`
	Max      int         `json:"max"`
	Dropped  int64       `json:"dropped"`
	Full     bool        `json:"full,omitempty"`
	Fleet    *groupFleet `json:"fleet,omitempty"`
	Worst    []key       `json:"worst"`
	Others   []key       `json:"others,omitempty"`
}

type groupFleet struct {
	link
	Replicas      int `json:"replicas"`
	OpenElsewhere int `json:"open_elsewhere"`
}

type key struct {
	Key string `json:"key"`
	condition
	Calls    calls    `json:"calls"`
	Policies []policy `json:"policies"`

	pipeline *pipeline.Pipeline
	wanted   bool // listed even if it is not among the worst
}
