// Package decisions is the people's side of an approval: listing what waits, deciding, and waiting for a decision.
// It must never let a token approve its own work or see another tenant's, and it sends nothing itself.
package decisions
