// Package client groups what carries a call to a daemon: the socket, its shortcut and the HTTP client.
// They must never act on a call themselves.
//
// They may import op, platform and guard/files.
package client
