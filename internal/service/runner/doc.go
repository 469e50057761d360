// Package runner carries calls out in sessions and runs: it gives a run its session, keeps it signed in, resumes it,
// and hosts its helpers. It must never decide that a run is done, which is package run's word, nor give a helper
// more rights than its caller has.
package runner
