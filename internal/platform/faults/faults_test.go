//go:build !faults

package faults

import "testing"

func TestOrdinaryBuildIgnoresTheEnvironment(t *testing.T) {
	t.Setenv("BELAY_FAULTS_OFF", "ledger")
	t.Setenv("BELAY_FAULTS_CRASH", "after-claim")
	Crash("after-claim")
	if Off("ledger") {
		t.Fatal("a guard was switched off in a build without the tag")
	}
}
