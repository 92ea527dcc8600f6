package policies_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/seawall-go/seawall/policies"
)

func TestAMistakeNearATargetShowsNoCredentials(t *testing.T) {
	for definition, want := range map[string]string{
		`{failover: "https://u:secret@a"}`:                                                "not https://a…",
		`{failover: {"https://u:secret@a"}}`:                                              "unknown key",
		`{failover: {targets: ["https://a/secret?key=secret" "u:secret@tcp(db)/shop"]}}`:  "not valid YAML",
		`{failover: {targets: ["https://u:` + strings.Repeat("secret", 20) + `@a" "b"]}}`: "not valid YAML",
		`{failover: {targets: "https://u:secret@a,https://b"}}`:                           "target 1 must be a URL",
		`{failover: {targets: ["https://a/secret", "https://a/secret"]}}`:                 "is [https://a#1 https://a#2], but target 2 must differ",
		`{extends: locked, failover: {targets: ["https://u:secret@a/other"]}}`:            "is locked",
	} {
		file := "version: 1\npolicies:\n  locked: {failover: {targets: [\"https://u:secret@a/v1\"]}, locked: [failover]}\npipelines:\n  p: " + definition
		_, err := policies.New(policies.WithFS(fstest.MapFS{"p.yaml": {Data: []byte(file)}}, "p.yaml"))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q and no secret", definition, err, want)
		}
	}
}
