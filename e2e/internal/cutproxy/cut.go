package cutproxy

import "math/rand/v2"

// A Stage is the point in a call at which its connection is cut.
type Stage string

// The stages. The proxy counts bytes and reads no protocol, so it works under
// TLS too.
const (
	Nowhere    Stage = "nowhere"    // the call is left alone
	Idle       Stage = "idle"       // open connections, just before the call
	Connecting Stage = "connecting" // those, and the next one within its first bytes
	Request    Stage = "request"    // on the way to the server
	Answer     Stage = "answer"     // when the server first sends, before any of it arrives
	Response   Stage = "response"   // on the way to the client
)

// Stages lists every stage, in the order of a call.
var Stages = []Stage{Nowhere, Idle, Connecting, Request, Answer, Response}

// A Cut is one fault.
type Cut struct {
	Stage Stage
	// After is how many bytes get through first.
	After int
	// Reset ends the client's connection with RST instead of FIN.
	Reset bool
}

// Plan returns n cuts, the same for the same seed, that take the stages in turn.
// size is the least that a call sends, and receives, in bytes.
func Plan(seed uint64, n, size int) []Cut {
	const helloSize = 200 // less than a TLS ClientHello
	random := rand.New(rand.NewPCG(seed, 0))
	cuts := make([]Cut, n)
	for i := range cuts {
		cut := Cut{Stage: Stages[i%len(Stages)], Reset: random.IntN(2) == 0}
		switch cut.Stage {
		case Connecting:
			cut.After = random.IntN(helloSize)
		case Request, Response:
			cut.After = random.IntN(size)
		default:
		}
		cuts[i] = cut
	}
	return cuts
}
