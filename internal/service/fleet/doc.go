// Package fleet admits a home to the processes that share one database: their key, and the home's name among them.
// It must never let a process in with another key, nor let a member go on with a database of its own.
package fleet
