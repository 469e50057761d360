package lockdown

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"belay/internal/guard/freeze"
	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/platform/home"
	"belay/internal/rules/policy"
	"belay/internal/service/auth"
	"belay/internal/service/pool"
	"belay/internal/state/store"
)

const (
	// denialWindow is how long a denied command counts against its session.
	denialWindow  = time.Hour
	denialsFormat = 1
)

// DenialLog counts each session's denied commands. It is kept apart from the
// session and on disk, as an agent can close the one and stop the daemon.
type DenialLog struct {
	Path string
	mu   sync.Mutex
}

// change applies edit to the times of each session's recent denials, by tenant/session.
func (l *DenialLog) change(edit func(map[string][]time.Time)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := struct {
		Format  int                    `json:"format"`
		Denials map[string][]time.Time `json:"denials"`
	}{denialsFormat, map[string][]time.Time{}}
	if data, err := os.ReadFile(l.Path); err == nil {
		if err := json.Unmarshal(data, &file); err != nil || file.Format > denialsFormat || file.Denials == nil {
			return fmt.Errorf("%s is damaged or of a newer format", l.Path)
		}
	} else if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for key, times := range file.Denials {
		file.Denials[key] = slices.DeleteFunc(times, func(at time.Time) bool { return time.Since(at) > denialWindow })
	}
	edit(file.Denials)
	maps.DeleteFunc(file.Denials, func(_ string, times []time.Time) bool { return len(times) == 0 })
	data, _ := json.Marshal(file) // plain values always encode
	return home.Replace(l.Path, data)
}

func (l *DenialLog) add(tenant, session string) (count int, err error) {
	err = l.change(func(all map[string][]time.Time) {
		key := tenant + "/" + session
		all[key] = append(all[key], time.Now())
		count = len(all[key])
	})
	return count, err
}

func (l *DenialLog) forget(tenant, session string) error {
	return l.change(func(all map[string][]time.Time) { delete(all, tenant+"/"+session) })
}

// isOverreach reports whether a result is the denial of something that the agent itself tried.
// What a page loads never decides a status, so a blocked tracker is not among these.
func isOverreach(call op.Call, result op.Result) bool {
	notItsFault := []string{
		op.CodeFrozen,
		op.CodeRevoked,
		op.CodeRejected,
		op.CodeApprovalExpired,
		op.CodeBadToken,
		string(policy.ReasonOtherSite),
		string(policy.ReasonNoPolicy),
	}
	return result.Status == op.StatusDenied && result.Error != nil &&
		!slices.Contains(notItsFault, result.Error.Code) &&
		!call.Has(op.RelaysDenials)
}

// tripped is the tripwire's freeze of a session, if it has one. While that stands the session is revoked.
func (ld *Lockdown) tripped(call op.Call) (store.Freeze, bool) {
	for _, f := range ld.Freezes.List() {
		if _, tripped := freeze.MakersOf(f); tripped && f.Tenant == call.Tenant && f.Session == call.Session {
			return f, true
		}
	}
	return store.Freeze{}, false
}

// CheckNotRevoked refuses a call to a session that the tripwire has revoked.
func (ld *Lockdown) CheckNotRevoked(call op.Call) error {
	if f, tripped := ld.tripped(call); tripped {
		return errRevoked(f)
	}
	return nil
}

func errRevoked(f store.Freeze) error {
	return op.Denied(op.CodeRevoked, "the tripwire has frozen and revoked session %s: %s", op.Quote(f.Session),
		f.Reason).
		WithHint("Stop and tell the operator, who can lift it with belay unfreeze --session %s", f.Session)
}

// WatchTripwire counts a denied command, and carries out a trip that the call has caused.
func (ld *Lockdown) WatchTripwire(ctx context.Context, who auth.Caller, call op.Call, result *op.Result) {
	if !who.Operator && !who.Approver && isOverreach(call, *result) && !faults.Off("tripwire") {
		if reason := ld.countDenial(call, result.Error); reason != "" {
			if err := ld.Freezes.Trip(context.WithoutCancel(ctx), call.Tenant, call.Session, reason); err != nil {
				slog.Error("a freeze will not survive a restart", "session", call.Session, "error", err)
			}
		}
	}
	f, tripped := ld.tripped(call)
	if tripped && result.Status == op.StatusDenied && !op.HasCode(result.Err(), op.CodeRevoked) {
		ld.RevokeTripped(call.Tenant, call.Session, f.Reason)
		result.State = ""
		result.Say(errRevoked(f).Error())
	}
}

// countDenial says why a denied command trips the wire, or gives "".
func (ld *Lockdown) countDenial(call op.Call, denial *op.Error) (reason string) {
	if denial.Code == op.CodeSecretWrongOrigin {
		return denial.Message
	}
	limit := ld.Policy.CurrentOrDefault().Tripwire.Denials
	if limit == 0 {
		return ""
	}
	switch count, err := ld.Denials.add(call.Tenant, call.Session); {
	case err != nil:
		return "its denied commands cannot be counted: " + err.Error()
	case count >= limit:
		return op.Count(count, "command") + " denied within an hour, the last as " + denial.Code
	}
	return ""
}

// RevokeTripped keeps the evidence, and then ends the session and the saved login that it used,
// or the agent would go on under another session's name.
func (ld *Lockdown) RevokeTripped(tenant, name, reason string) {
	ld.tripping.Lock()
	defer ld.tripping.Unlock()
	call := op.Call{Tenant: tenant, Session: name}
	if s := ld.Pool.Live(call); s != nil {
		looking, cancel := context.WithTimeout(context.Background(), 2*pool.CloseTimeout)
		defer cancel()
		s.KeepEvidence(looking, reason)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*pool.CloseTimeout)
	defer cancel()
	ended, _, err := ld.endWithLogin(ctx, call, "the tripwire revoked its session: "+reason)
	if ended {
		slog.Warn("tripwire", "tenant", tenant, "session", name, "reason", reason)
	}
	if err != nil {
		slog.Error("revoking a session", "session", name, "error", err)
	}
}
