//go:build !faults

// Package faults lets tests switch a guard off or kill the process at a named
// point, to prove that the guard is what stops a leak. It does so only in a
// build with the tag "faults": in any other build it must never read the
// environment or change behaviour.
package faults

// Off reports whether a guard is switched off, which in this build it never is.
func Off(string) bool { return false }

// Crash marks a point at which a test build can die. Here it does nothing.
func Crash(string) {}
