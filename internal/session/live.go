package session

import (
	"context"
	"log/slog"

	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/session/live"
)

// tellWatchers ends a step. It asks nothing of the browser unless the step waits for an approval.
func (st *step) tellWatchers(ctx context.Context, report gate.Report) {
	st.live.SetFront(st.active)
	for _, file := range st.fetched {
		if file.Reason != nil && st.refusedFile != nil {
			st.refusedFile(st.Owner(), file.Item)
		}
	}
	waits := st.result.Approval
	if st.result.Status != op.StatusWaiting || waits == nil || IsHandoff(*waits) || st.tab == nil ||
		st.live.Screenshot(waits.ID).Approval != "" {
		return
	}
	if waits.Foreseen && st.config.ApprovedBeforehand { // nobody would see the picture
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), evidenceTimeout)
	defer cancel()
	var shot live.Screenshot
	control := st.subject.Load()
	if control != nil {
		shot.Control = st.redactor.Text(control.Name)
	}
	var err error
	shot.ApprovalScreenshot, err = st.tab.ScreenshotForApproval(ctx, control)
	if err != nil {
		slog.Info("an approval has no picture", "approval", waits.ID, "error", st.redactor.Text(err.Error()))
	}
	for _, held := range append([]op.Approval{*waits}, report.Held...) {
		shot.Approval = held.ID
		st.live.Keep(shot)
	}
}

// Live is what people outside the session's turn may see of it.
func (s *Session) Live() *live.View { return &s.live }

func (s *Session) handoffID(ctx context.Context) string {
	if waiting := s.HandedOver(ctx); waiting != nil && waiting.Approval != nil {
		return waiting.Approval.ID
	}
	return ""
}
