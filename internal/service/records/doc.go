// Package records gives out what a home has kept, and looks after it: traces, run histories, quarantined downloads,
// retention and backups. It must never show one tenant another's, nor drop anything from the ledger.
package records
