// Package daemon is the one process that owns the browser and the state. It starts the services, wires them
// together, and routes each call to its handler. It must never do a service's work itself, nor let a call past
// route.go's checks.
//
// Start with route.go, which every call goes through, and routes.go, which names each operation's handler.
// wiring.go says what each service is given. The ways in are socket.go, principal.go for the HTTP API, and
// operator.go for the console.
package daemon
