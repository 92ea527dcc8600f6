# The keys that version 1 gained after its first release.
version: 1
policies:
  company:
    extends: standard
    idempotent: false
    locked: [idempotent]
    limits:
      timeout.total: {min: 100ms, max: 8s}
      retry.max_attempts: {max: 3}
      retry.budget.ratio: {max: 0.5}
pipelines:
  orders:
    extends: company
    timeout: {attempt: 2s}
    bulkhead: {max_concurrent: 1500, max_wait: 0}
  export:
    extends: orders
    timeout: {attempt: 6s}
    shares: [breaker, bulkhead]
  search:
    extends: interactive
    idempotent: true
