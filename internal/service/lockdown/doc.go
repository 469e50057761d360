// Package lockdown is how things are stopped: freezing writes, revoking sessions and logins, and the tripwire that
// does both to an agent that keeps overreaching. It must never need a good policy file or an open browser to stop
// something, nor let a tenant lift what the machine's operator froze.
package lockdown
