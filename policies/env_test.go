package policies_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/policies"
)

const shop = `
policies:
  company: {extends: standard, limits: {timeout.total: {max: 8s}}, locked: [bulkhead]}
pipelines:
  order-api: {extends: company}
  order: {extends: company}
  crm: {extends: company}
  crm.shadow: {extends: company}
`

// withEnv loads shop under variables, each given without its prefix.
func withEnv(t *testing.T, variables string) (*policies.Registry, error) {
	for variable := range strings.SplitSeq(variables, ";") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv("SHOP_"+name, value)
	}
	return policies.New(withGate, policies.WithFS(newDisk(shop)), policies.WithEnv("SHOP"))
}

func TestAVariableSetsWhatAFileCan(t *testing.T) {
	for variables, want := range map[string]string{
		"ORDER_API_RETRY_MAX_ATTEMPTS=2":                   "max_attempts=2",
		"ORDER_API_RETRY_BUDGET_PER_SECOND=0.5":            "budget.per_second=0.5",
		"ORDER_API_RETRY_BUDGET=off":                       "no_budget=true",
		"ORDER_API_RETRY=off":                              "!retry",
		"ORDER_API_HEDGE=on;ORDER_API_HEDGE_DELAY=7ms":     "hedge delay=7ms",
		"ORDER_API_TIMEOUT_TOTAL= 300 ms\r":                "total=300ms",
		`ORDER_API_TIMEOUT_TOTAL="2s"`:                     "total=2s",
		"ORDER_API_RETRY={max_attempts: 5}":                "max_attempts=5",
		"COMPANY_TIMEOUT_ATTEMPT=1s":                       "attempt=1s",
		"order_api_timeout_attempt=1s":                     "attempt=1s",
		"ORDER_RETRY=off":                                  "retry",
		"ORDER_API_BREAKER_WINDOW_TIME=9s;ORDER_RETRY=off": "!window_calls",
	} {
		t.Run(variables, func(t *testing.T) {
			t.Setenv("SHOPPING_LIST", "milk")
			r, err := withEnv(t, variables)
			testkit.Is(t, err)
			contains(t, get(t, r, "order-api").String(), want)
		})
	}
}

func TestAVariableHoldsAList(t *testing.T) {
	for value, want := range map[string]string{
		"https://a.example":                    `["https://a.example"]`,
		"https://a.example, https://b.example": `["https://a.example" "https://b.example"]`,
		`["a,b", "#c"]`:                        `["a,b" "#c"]`,
	} {
		r, err := withEnv(t, "ORDER_GATE_TENANTS="+value)
		testkit.Is(t, err)
		testkit.Equal(t, value, fmt.Sprintf("%q", find[*gate](t, get(t, r, "order")).config.Tenants), want)
	}
}

func TestAMistakeInTheEnvironmentNamesItsVariable(t *testing.T) {
	for variables, want := range map[string]string{
		"ORDER_TIMEOUT_TOTAL=3":                "ORDER_TIMEOUT_TOTAL: pipelines.order.timeout.total: 3 has no unit",
		"ORDER_TIMEOUT_TOTAL=":                 "ORDER_TIMEOUT_TOTAL: pipelines.order.timeout.total: has no value",
		"ORDER_TIMEOUT_TOTAL=[1s":              "ORDER_TIMEOUT_TOTAL: pipelines.order: not valid YAML",
		"ORDER_TIMEOUT_TOTAL=9s":               "ORDER_TIMEOUT_TOTAL: pipelines.order.timeout.total: is 9s…limited to at most 8s",
		"ORDER_TIMEOUT=off":                    "ORDER_TIMEOUT: pipelines.order.timeout: switches timeout off…limited",
		"ORDER_BULKHEAD_MAX_CONCURRENT=90":     "ORDER_BULKHEAD_MAX_CONCURRENT: …bulkhead is locked by policies.company",
		"ORDER_RETRY_MAX_ATTEMPTS=-1":          "ORDER_RETRY_MAX_ATTEMPTS: …must not be negative",
		"ORDER_IDEMPOTENT=maybe":               "ORDER_IDEMPOTENT: …must be true or false",
		"ORDER_API_RETRY_MAX_ATEMPTS=2":        `ORDER_API_RETRY_MAX_ATEMPTS: pipelines.order-api has no setting RETRY_MAX_ATEMPTS: did you mean "RETRY_MAX_ATTEMPTS"?`,
		"ORDERS_RETRY_DELAY=1s":                `ORDERS_RETRY_DELAY: nothing is named ORDERS: did you mean "ORDER"?`,
		"STANDARD_RETRY=off":                   "STANDARD_RETRY: nothing is named STANDARD",
		"PASSWORD=secret":                      "PASSWORD: is not a setting",
		"CRM_SHADOW_BREAKER_PROBES=2":          "CRM_SHADOW_BREAKER_PROBES: could mean pipelines.crm.shadow.breaker.probes or pipelines.crm.shadow_breaker.probes",
		"ORDER_RETRY=off;ORDER_RETRY_DELAY=1s": "ORDER_RETRY_DELAY: …conflicts with env SHOP_ORDER_RETRY:",
		"ORDER_RETRY_DELAY=1s;order_retry=off": "ORDER_RETRY_DELAY: …conflicts with env SHOP_order_retry:",

		"ORDER_BREAKER_WINDOW_CALLS=90;ORDER_BREAKER_WINDOW_TIME=1s": "ORDER_BREAKER_WINDOW_TIME: …cannot be used with window_calls",
	} {
		t.Run(variables, func(t *testing.T) {
			_, err := withEnv(t, variables)
			problems(t, err, "env SHOP_"+want)
			contains(t, err.Error(), "!secret")
		})
	}
}

func TestTheEnvironmentIsALayerInItsPlaceAndOutlastsReloads(t *testing.T) {
	t.Setenv("SHOP_P_RETRY_DELAY", "1s")
	t.Setenv("SHOP_P_RETRY_MAX_ATTEMPTS", "2")
	d := newDisk(only("retry: {max_attempts: 7}"))
	r := d.load(t, policies.WithEnv("SHOP_"))
	d.reload(t, r, only("retry: {max_attempts: 8}"))
	contains(t, describeAll(r), "max_attempts=2 delay=1s")
	contains(t, describeAll(mustNew(t, policies.WithEnv("SHOP"), policies.WithFS(d))), "max_attempts=8 delay=1s")

	_, err := policies.New(policies.WithEnv(""))
	contains(t, fmt.Sprint(err), "needs a prefix")
}
