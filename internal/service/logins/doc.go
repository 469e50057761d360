// Package logins saves and lists the logins that a person has made. It must never return a login's cookies, nor let
// an agent name the window that a person signs in with.
package logins
