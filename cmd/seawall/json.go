package main

import (
	"log/slog"
	"math"

	"github.com/seawall-go/seawall/policies"
)

// The output of explain --json. Tools depend on it, so it only ever gains keys.
type (
	jsonOutput struct {
		Pipelines []jsonPipeline `json:"pipelines"`
	}
	jsonPipeline struct {
		Name       string       `json:"name"`
		Shared     bool         `json:"shared,omitzero"`
		Origin     jsonOrigin   `json:"origin"`
		Extends    string       `json:"extends,omitzero"`
		Chain      []jsonPolicy `json:"chain"`
		Off        []jsonPolicy `json:"off"`
		Idempotent jsonSetting  `json:"idempotent"`
		// These are null where there is no limit.
		LongestCall        *float64    `json:"longest_call_seconds"`
		LongestCallIfAsked *float64    `json:"longest_call_with_retry_after_seconds"`
		MaxAttempts        float64     `json:"max_attempts_per_call"`
		RetryBudget        *jsonBudget `json:"retry_budget"`
		HedgeBudget        *jsonBudget `json:"hedge_budget"`
		Warnings           []string    `json:"warnings"`
		Effects            []string    `json:"effects"`
	}
	jsonPolicy struct {
		Policy     string        `json:"policy"`
		Origin     jsonOrigin    `json:"origin,omitzero"`
		Locked     jsonOrigin    `json:"locked,omitzero"`
		SharedWith string        `json:"shared_with,omitzero"`
		Settings   []jsonSetting `json:"settings,omitzero"`
	}
	jsonSetting struct {
		Key     string     `json:"key"`
		Value   any        `json:"value"`
		Default bool       `json:"default,omitzero"`
		Origin  jsonOrigin `json:"origin,omitzero"`
		Locked  jsonOrigin `json:"locked,omitzero"`
		Min     *jsonBound `json:"min,omitzero"`
		Max     *jsonBound `json:"max,omitzero"`
	}
	jsonBound struct {
		Value  any        `json:"value"`
		Origin jsonOrigin `json:"origin"`
	}
	jsonOrigin struct {
		File string `json:"file"`
		Line int    `json:"line,omitzero"`
	}
	jsonBudget struct {
		Ratio     float64 `json:"ratio"`
		Burst     int64   `json:"burst"`
		PerSecond float64 `json:"per_second"`
	}
)

func jsonOf(definitions []definition) jsonOutput {
	out := jsonOutput{Pipelines: []jsonPipeline{}}
	for _, d := range definitions {
		p := jsonPipeline{
			Name: d.Name, Shared: d.Shared, Origin: jsonOrigin(d.Origin), Extends: d.Extends,
			Chain: jsonPolicies(d.Chain), Off: jsonPolicies(d.Absent),
			LongestCall: finite(d.longestCall()), LongestCallIfAsked: finite(d.longestCallIfAsked()),
			MaxAttempts: d.tries() * d.racers(), RetryBudget: d.budget("retry"), HedgeBudget: d.budget("hedge"),
			Idempotent: jsonOfValue("idempotent", d.Idempotent), Warnings: []string{}, Effects: []string{},
		}
		for _, e := range d.effects() {
			p.Effects = append(p.Effects, e.topic+": "+e.text)
		}
		for _, w := range d.warnings() {
			p.Warnings = append(p.Warnings, w.message)
		}
		out.Pipelines = append(out.Pipelines, p)
	}
	return out
}

func jsonPolicies(stages []policies.Stage) []jsonPolicy {
	all := []jsonPolicy{}
	for _, stage := range stages {
		p := jsonPolicy{Policy: stage.Section, Origin: jsonOrigin(stage.Origin), Locked: jsonOrigin(stage.Lock), SharedWith: stage.SharedWith}
		for _, v := range stage.Values {
			p.Settings = append(p.Settings, jsonOfValue(v.Key, v))
		}
		all = append(all, p)
	}
	return all
}

func jsonOfValue(key string, v policies.Value) jsonSetting {
	return jsonSetting{key, plain(v.Value), v.Default, jsonOrigin(v.Origin), jsonOrigin(v.Lock), jsonOfBound(v.Min), jsonOfBound(v.Max)}
}

func jsonOfBound(b policies.Bound) *jsonBound {
	if b.Origin.File == "" {
		return nil
	}
	return &jsonBound{plain(b.Value), jsonOrigin(b.Origin)}
}

// budget returns that of a section, or nil if it has none.
func (d definition) budget(section string) *jsonBudget {
	burst := d.count(section + ".budget.burst")
	if burst == 0 {
		return nil
	}
	return &jsonBudget{get[float64](d, section+".budget.ratio"), burst, get[float64](d, section+".budget.per_second")}
}

// finite returns seconds to the microsecond, or nil if they have no limit.
func finite(seconds float64) *float64 {
	if math.IsInf(seconds, 1) {
		return nil
	}
	return new(math.Round(seconds*1e6) / 1e6)
}

// plain returns v as it would be written in JSON.
func plain(v slog.Value) any {
	if v.Kind() == slog.KindDuration {
		return v.String()
	}
	return v.Any()
}
