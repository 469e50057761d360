// Package auth says who a caller is and what it may do: tokens and their roles, bound agents, tenant and session
// names, and who has had a hand in a run. It must never take a caller's word for its rights, nor carry out an
// operation on a page.
package auth
