# The gateway reads this file again whenever it is saved.
version: 1
policies:
  upstream:
    extends: standard
    timeout: {attempt: 1s, total: 10s}
    bulkhead: {max_concurrent: 100}
pipelines: # one for each route, with the route's name
  catalogue:
    extends: upstream
  payments:
    extends: upstream
    breaker: {consecutive_failures: 3, open_for: 30s}
  reports:
    extends: upstream
    retry: off
    timeout: {attempt: 500ms} # too short for the demo's report: try 5s
  search:
    extends: upstream
    failover: # the demo puts its own addresses here
      targets: ["http://search-1", "http://search-2", "http://search-3"]
      spread: true
