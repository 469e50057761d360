// Package platform groups the plumbing that knows nothing of browsers: paths, signals, metrics and fault switches.
//
// They may import only op.
package platform
