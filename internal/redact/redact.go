// Package redact takes the credentials out of addresses that are to be shown.
package redact

import (
	"regexp"
	"strings"
)

// addressParts finds a scheme, a user, a host and the rest. An address with an @
// in the rest does not match: a password with a slash in it looks like that.
var addressParts = regexp.MustCompile(`^([\w+.:-]+://)?([^/?#;=]*@)?([\pL\pN_ .,:()\[\]-]*)([/?#;][^@]*)?$`)

// Address keeps the scheme and the host, or nothing if it cannot tell them. A
// path goes too, since many services take their key there.
func Address(address string) string {
	if parts := addressParts.FindStringSubmatch(address); parts != nil {
		return parts[1] + parts[3]
	}
	return ""
}

// address finds a URL, or the like of user:password@host.
var address = regexp.MustCompile(`[\w+.-]+:(//|[^\s"']*@)[^\s"']*[^\s"',\]}]`)

// ordinal is how failover tells apart targets that are shown alike.
var ordinal = regexp.MustCompile(`#\d+$`)

// Text applies [Address] to each address in a line of text.
func Text(text string) string {
	if !strings.ContainsAny(text, "/@") {
		return text
	}
	return address.ReplaceAllStringFunc(text, func(found string) string {
		if kept := Address(found); kept+ordinal.FindString(found) != found {
			return kept + "…"
		}
		return found
	})
}
