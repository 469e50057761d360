// Package policyfile keeps the operator's policy.yaml in force, in one home or across a fleet. While the file is bad
// there is no policy. It must never fall back to an older policy or to the defaults.
package policyfile
