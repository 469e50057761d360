// Package helperlog records how each use and proof of a helper ended, for helper inspect. It must never store or
// show text that may hold a secret.
package helperlog
