// Package pool owns the browsers and the named sessions in them: it makes them within each tenant's quota, expires
// them, and says what one has lost. It must never act on a page, or make a session that Narrow has not seen.
package pool
