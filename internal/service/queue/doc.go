// Package queue carries out submitted rows: it takes batches in, chooses which jobs begin, has River carry them to
// workers, and decides what becomes of a job after each attempt. River only dispatches: leases are the store's own
// rows, so a River job that is lost or doubled costs nothing. The package must never decide what a run may do, nor
// repeat a write that may still land.
package queue
