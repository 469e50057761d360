//go:build faults

package gate

import (
	"testing"

	"belay/internal/op"
)

func TestWithTheLedgerOffALostReplyIsRepeated(t *testing.T) {
	t.Setenv("BELAY_FAULTS_OFF", "ledger")
	w := newWorld(t, "")
	b := w.open(w.task("PO-1", onceAllowed))
	b.want(op.StatusUnknown, "", "/orders", "then=drop")
	b.want(op.StatusUnknown, "", "/orders", "then=drop")
	w.wantCommits("/orders then=drop", "/orders then=drop")
}

func TestWithApprovalOffAHeldWriteLeaves(t *testing.T) {
	t.Setenv("BELAY_FAULTS_OFF", "approval")
	w := newWorld(t, approveOrders)
	w.open(Config{}).want(op.StatusOK, "", "/orders", "a=1")
	w.wantCommits("/orders a=1")
}
