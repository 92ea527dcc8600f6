package failover

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/seawall-go/seawall/internal/redact"
)

// namesOf returns what telemetry calls each target. Those that would look alike
// are told apart by their places in the list.
func namesOf(addresses []string) []string {
	names, uses := make([]string, len(addresses)), map[string]int{"": 1}
	for i, address := range addresses {
		names[i] = redact.Address(address)
		uses[names[i]]++
	}
	for i, name := range names {
		if uses[name] > 1 {
			names[i] = fmt.Sprintf("%s#%d", name, i+1)
		}
	}
	return names
}

// A redactedList prints as the targets' names. It equals another only if their
// addresses do, so that a lock in a policy file covers the hidden parts too.
type redactedList struct {
	names  []string
	digest [sha256.Size]byte
}

func newRedactedList(addresses, names []string) redactedList {
	return redactedList{names, sha256.Sum256(fmt.Appendf(nil, "%q", addresses))}
}

func (l redactedList) String() string               { return fmt.Sprint(l.names) }
func (l redactedList) MarshalJSON() ([]byte, error) { return json.Marshal(l.names) }
