// Package guard groups what enforces the boundary while a browser runs: on requests, connections and files.
// A guard that cannot decide must refuse.
//
// They may import rules, state, platform and op. They never import browser: a session wires the two together.
package guard
