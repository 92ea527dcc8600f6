// Package policies holds named definitions that teams share, and makes
// pipelines of them.
//
// [Standard] is the quickest start, and [Extend] changes single settings of a
// preset. A [Registry] reads definitions from YAML or JSON files, from an
// [io/fs.FS], from Go values or from the environment:
//
//	version: 1
//	policies:                 # definitions to share: no state
//	  company:
//	    extends: standard
//	    timeout: {attempt: 2s, total: 8s}
//	    limits: {timeout.total: {max: 8s}}   # heirs may only tighten it
//	  money:
//	    extends: company
//	    retry: off
//	    locked: [retry]       # nothing that extends or overlays this may change it
//	pipelines:                # one for each dependency, each with its own state
//	  payments:
//	    extends: money
//	    bulkhead: {max_concurrent: 50}
//
// Keys are the fields of each policy's Config, in snake case. A reload is all or
// nothing, and keeps state. The format is described in docs/configure/policy-files.md.
package policies
