package policies_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
	"github.com/seawall-go/seawall/pipeline"
	"github.com/seawall-go/seawall/policies"
)

// repeatsATimeout reports whether p tries again when an attempt times out.
func repeatsATimeout(t *testing.T, p *pipeline.Pipeline) bool {
	attempts := 0
	_ = p.Do(t.Context(), func(ctx context.Context) error {
		if attempts++; attempts == 1 {
			return testkit.Hang(ctx)
		}
		return nil
	})
	return attempts > 1
}

func TestALostAnswerIsRetriedOnlyWhereADefinitionIsIdempotent(t *testing.T) {
	const parents = "policies: {reads: {extends: standard, idempotent: true}, own: {retry: on, timeout: {attempt: 1s}}}"
	for definition, want := range map[string]bool{
		"extends: standard":                   false,
		"extends: interactive":                false,
		"extends: background":                 false,
		"extends: write, retry: on":           false,
		"extends: standard, idempotent: true": true,
		"extends: reads":                      true,
		"extends: reads, idempotent: false":   false,
		"extends: own":                        true,
		"extends: own, idempotent: off":       false,
	} {
		testkit.Virtually(t, definition, func(t *testing.T) {
			testkit.Equal(t, "repeated", repeatsATimeout(t, get(t, load(t, parents, only(definition)), "p")), want)
		})
	}
}

func TestIdempotentInCodeAndThroughReloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := policies.Definition{Extends: "standard", Idempotent: true}
		testkit.Equal(t, "in code", repeatsATimeout(t, testkit.Build(t, reads.Builder("p"))), true)
		testkit.Equal(t, "Standard", repeatsATimeout(t, testkit.Build(t, policies.Standard("p"))), false)
		testkit.Equal(t, "Extend", repeatsATimeout(t, testkit.Build(t, policies.Extend("standard").Builder("p"))), false)

		d := newDisk(only("extends: standard"))
		r := d.load(t)
		d.reload(t, r, only("extends: standard, idempotent: true"))
		testkit.Equal(t, "switched on", repeatsATimeout(t, get(t, r, "p")), true)
		d.reload(t, r, only("extends: standard"))
		testkit.Equal(t, "taken out", repeatsATimeout(t, get(t, r, "p")), false)
	})
}

func TestIdempotentCanBeLocked(t *testing.T) {
	for overlay, want := range map[string]string{
		"pipelines: {pay: {idempotent: true}}": "pipelines.pay.idempotent: switches idempotent on",
		"policies: {base: {idempotent: yes}}":  "policies.base.idempotent: switches idempotent on",
		"pipelines: {pay: {extends: off}}":     "pipelines.pay.extends: switches idempotent on",
	} {
		problems(t, tryLoad(company("", "idempotent"), overlay), "b.yaml:2: "+want+"…is locked by policies.money")
	}
	load(t, company("", "idempotent"), "pipelines: {pay: {idempotent: false}}")
	problems(t, tryLoad(only("idempotent: {}")), "a.yaml:2: pipelines.p.idempotent: must be true or false, not a mapping")
}
