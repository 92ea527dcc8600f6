package failover

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
)

// namesOf returns what telemetry calls each target. Those that would look alike
// are told apart by their places in the list.
func namesOf(addresses []string) []string {
	names, uses := make([]string, len(addresses)), map[string]int{"": 1}
	for i, address := range addresses {
		names[i] = withoutSecrets(address)
		uses[names[i]]++
	}
	for i, name := range names {
		if uses[name] > 1 {
			names[i] = fmt.Sprintf("%s#%d", name, i+1)
		}
	}
	return names
}

// addressParts finds a scheme, a user, a host and the rest. An address with an @
// in the rest does not match: a password with a slash in it looks like that.
var addressParts = regexp.MustCompile(`^([\w+.:-]+://)?([^/?#;=]*@)?([\pL\pN_ .,:()\[\]-]*)([/?#;][^@]*)?$`)

// withoutSecrets keeps the scheme and the host, or nothing if it cannot tell
// them. A path goes too, since many services take their key there.
func withoutSecrets(address string) string {
	if parts := addressParts.FindStringSubmatch(address); parts != nil {
		return parts[1] + parts[3]
	}
	return ""
}

// A redactedList prints as the targets' names. It equals another only if their
// addresses do, so that a lock in a policy file covers the hidden parts too.
type redactedList struct {
	names  []string
	digest [sha256.Size]byte
}

func redact(addresses, names []string) redactedList {
	return redactedList{names, sha256.Sum256(fmt.Appendf(nil, "%q", addresses))}
}

func (l redactedList) String() string               { return fmt.Sprint(l.names) }
func (l redactedList) MarshalJSON() ([]byte, error) { return json.Marshal(l.names) }
