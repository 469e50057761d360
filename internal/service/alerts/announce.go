package alerts

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/platform/wake"
	"belay/internal/rules/policy"
	"belay/internal/service/decisions"
	"belay/internal/service/policyfile"
	"belay/internal/state/store"
	"belay/internal/state/trace"
	"belay/internal/state/vault"
)

// Announcer tells the operator's webhook of alerts, approvals and handoffs.
type Announcer struct {
	Store     *store.Store
	Vault     *vault.Vault
	Approvals *approval.Approvals
	Home      home.Dir
	Policy    *policyfile.File
	News      *wake.Signal // something that the console or the webhook shows may have changed
	// ConsoleOrigin is where the links lead.
	ConsoleOrigin func() (string, error)
	// Busy keeps the daemon from leaving as idle.
	Busy func()
}

// Run works through the webhook's queue until ctx ends. With no webhook it does nothing.
func (an *Announcer) Run(ctx context.Context) {
	for ctx.Err() == nil {
		news, decided := an.News.Next(), an.Approvals.Changed()
		var due <-chan time.Time
		if rules := an.Policy.Current(); rules != nil && rules.Webhook != nil && an.mayAnnounce(*rules.Webhook) {
			wait, err := an.announceNext(ctx, *rules.Webhook)
			if err != nil && !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil {
				slog.Error("the webhook's queue cannot be used", "error", err)
				wait = time.Minute
			}
			if !errors.Is(err, store.ErrNotFound) {
				due = time.After(wait)
			}
		}
		var elsewhere <-chan time.Time // no signal tells of what other processes raise
		if an.Store.Shared() {
			elsewhere = time.After(2*time.Second + an.announceDelay())
		}
		select {
		case <-ctx.Done():
		case <-elsewhere:
		case <-news:
		case <-decided:
		case <-due:
		}
	}
}

// announceDelay lets the home that has the policy file go first, since an announcement links to its sender's console.
func (an *Announcer) announceDelay() time.Duration {
	if an.Store.Shared() && !an.Policy.Exists() {
		return 20 * time.Second
	}
	return 0
}

// mayAnnounce keeps a process of a fleet from using up attempts that only another can make.
func (an *Announcer) mayAnnounce(hook policy.Webhook) bool {
	if an.announceDelay() == 0 {
		return true
	}
	_, err := an.webhookSecret(hook)
	return err == nil
}

// announceNext makes the attempt that is due, or says how long until one is.
func (an *Announcer) announceNext(ctx context.Context, hook policy.Webhook) (wait time.Duration, err error) {
	if err := an.Store.QueueAnnouncements(ctx, time.Now().Add(-RetryWindow)); err != nil {
		return 0, err
	}
	next, err := an.Store.NextAnnouncement(ctx)
	wait = time.Until(next.Due) + an.announceDelay()
	if err != nil || wait > 0 {
		return wait, err
	}
	if an.Store.Shared() {
		if taken, err := an.Store.TakeAnnouncement(ctx, next, time.Now().Add(time.Minute)); !taken {
			return 0, err
		}
	}
	an.Busy() // a daemon with something to announce is not idle
	var retry time.Time
	if err := an.deliver(ctx, hook, next.Subject); ctx.Err() != nil {
		return 0, ctx.Err()
	} else if err != nil {
		if time.Since(next.Created) < RetryWindow {
			retry = time.Now().Add(Backoff(next.Attempts + 1))
		}
		slog.Warn("the webhook has not taken an announcement", "id", next.Subject, "error", err,
			"again", !retry.IsZero())
	}
	return 0, an.Store.NoteAttempt(ctx, next.Subject, retry)
}

// deliver announces an approval or an alert, unless it has been dealt with meanwhile.
func (an *Announcer) deliver(ctx context.Context, hook policy.Webhook, id string) error {
	event, err := an.eventOf(ctx, id)
	if err != nil || event.ID == "" {
		return err
	}
	secret, err := an.webhookSecret(hook)
	if err != nil {
		return err
	}
	origin, err := an.ConsoleOrigin()
	if err != nil {
		return err
	}
	event.Link = origin + event.Link
	return Send(ctx, hook, secret, event)
}

func (an *Announcer) eventOf(ctx context.Context, id string) (Event, error) {
	if a, err := an.Store.Alert(ctx, id); !errors.Is(err, store.ErrNotFound) {
		if err != nil || a.ResolvedBy != "" {
			return Event{}, err
		}
		event := Event{
			ID: id, Type: "alert", Kind: a.Kind, Text: Title(a) + ": " + a.Message,
			Link: TracePath(a.Tenant, a.Trace), Tenant: a.Tenant, Session: a.Session,
		}
		if _, outsideRun := trace.SessionOf(a.Trace); !outsideRun {
			event.Run = a.Trace
		}
		return event, nil
	}
	outcome, err := an.Approvals.Outcome(ctx, id)
	decided := err == nil && (outcome.Stage != approval.Pending || outcome.Approval.ID != id)
	if decided || op.HasCode(err, op.CodeNoApproval) {
		return Event{}, nil
	}
	a := outcome.Approval
	event := Event{
		ID: id, Type: "approval", Kind: a.Kind, Text: "Approval needed: " + a.Summary,
		Link: "/approvals/" + id, Tenant: a.Tenant, Session: a.Session, Run: a.Run, Expires: a.Expires,
	}
	if a.HandsOver() {
		event.Type, event.Text = "handoff", "A person is needed: "+a.Summary
	}
	if site := decisions.SiteOf(a); site != "" {
		event.Text += " on " + snapshot.Address(site)
	}
	if a.Task != "" {
		event.Text += ", for the task " + op.Quote(a.Task)
	}
	return event, err
}

func (an *Announcer) webhookSecret(hook policy.Webhook) ([]byte, error) {
	if hook.Secret != "" {
		secret, err := an.Vault.Secret(policy.DefaultTenant, hook.Secret)
		if err != nil {
			return nil, err
		}
		return []byte(secret.Text(time.Now())), nil
	}
	path := hook.SecretFile
	if !filepath.IsAbs(path) {
		path = an.Home.Join(path)
	}
	secret, err := os.ReadFile(path)
	secret = bytes.TrimSpace(secret)
	if err == nil && len(secret) == 0 {
		err = errors.New(path + " is empty")
	}
	return secret, err
}
