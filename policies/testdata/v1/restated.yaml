# Each pipeline leans on a figure that a preset, or a default, had when version 1
# was first released. Later releases must read this file as it is.
version: 1
policies:
  sealed: {extends: standard, locked: [timeout, bulkhead, breaker, retry]}
  slow: {extends: background, locked: [bulkhead, breaker, retry]}
  fields:
    extends: standard
    locked: [breaker.failure_rate, breaker.max_open_for, breaker.grace, bulkhead.adaptive, retry.budget.ratio]
  adapting: {extends: standard, bulkhead: {adaptive: true}, locked: [bulkhead]}
pipelines:
  window: {extends: sealed, breaker: {window_calls: 50}}
  open: {extends: sealed, breaker: {open_for: 5s}}
  heir: {extends: open, breaker: {grace: 1s}}
  fixed: {extends: sealed, bulkhead: {adaptive: false}}
  budget: {extends: sealed, retry: {budget: {ratio: 0.15}}}
  all:
    extends: sealed
    timeout: {attempt: 10s, total: 35s}
    bulkhead: {max_concurrent: 1000, max_queue: off, adaptive: off}
    breaker: {failure_rate: 0.5, window_calls: 50, min_calls: 20, grace: 1s, open_for: 5s, max_open_for: 5s, probes: 1, successes_to_close: 2}
    retry: {max_attempts: 3, delay: 100ms, multiplier: 2, max_delay: 10s, budget: {burst: 20, ratio: 0.15, per_second: 1}}
  batch: {extends: slow, breaker: {open_for: 15s, max_open_for: 15s, window_calls: 50}, bulkhead: {max_concurrent: 100}}
  wider: {extends: fields, breaker: {window_calls: 200, failure_rate: 0.5}, retry: {budget: {burst: 5}}}
  tolerant: {extends: adapting, bulkhead: {min_concurrent: 4, initial_concurrent: 20, tolerance: 1.4}}
  unlocked: {extends: standard, bulkhead: {adaptive: false}}
  narrow: {extends: standard, bulkhead: {max_concurrent: 2}}
  patient: {extends: standard, breaker: {min_calls: 50}}
  hundred: {extends: standard, breaker: {window_calls: off, min_calls: 100}}
  prompt: {extends: standard, breaker: {failure_rate: 0.25, grace: off}}
  capped: {extends: standard, breaker: {max_open_for: 5s}}
