// Package state groups what belay stores: the database, the traces and the vault.
// Each has a format version, and must keep opening what a release wrote.
//
// They may import op and platform.
package state
