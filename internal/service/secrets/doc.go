// Package secrets lets the operator keep a tenant's secrets, and hides them in text that has not been through a
// session. It must never return a secret's value.
package secrets
