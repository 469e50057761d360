// Package op is belay's vocabulary: the table of operations, and the call and
// result that every front end exchanges with the daemon. It must never do I/O or
// know how an operation is carried out.
package op
