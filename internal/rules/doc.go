// Package rules groups the pure decisions: what a policy, a task, a request or a row means.
// They are functions over values, and must never reach the network, a process or a database.
//
// They may import op, the fault switches and the text helpers of browser/snapshot.
package rules
