package daemon

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/service/alerts"
	"belay/internal/session"
	"belay/internal/state/store"
)

// announce works through the webhook's queue until ctx ends. With no webhook it does nothing.
func (d *Daemon) announce(ctx context.Context) {
	for ctx.Err() == nil {
		news, decided := d.console.news.Next(), d.Desk.Changed()
		var due <-chan time.Time
		if rules := d.policy.current(); rules != nil && rules.Webhook != nil && d.mayAnnounce(*rules.Webhook) {
			wait, err := d.announceNext(ctx, *rules.Webhook)
			if err != nil && !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil {
				slog.Error("the webhook's queue cannot be used", "error", err)
				wait = time.Minute
			}
			if !errors.Is(err, store.ErrNotFound) {
				due = time.After(wait)
			}
		}
		var elsewhere <-chan time.Time // no signal tells of what other processes raise
		if d.Store.Shared() {
			elsewhere = time.After(2*time.Second + d.announceDelay())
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
func (d *Daemon) announceDelay() time.Duration {
	if d.Store.Shared() && (d.isWorker() || statPolicy(d.home.Policy()) == nil) {
		return 20 * time.Second
	}
	return 0
}

// mayAnnounce keeps a process of a fleet from using up attempts that only another can make.
func (d *Daemon) mayAnnounce(hook policy.Webhook) bool {
	if d.announceDelay() == 0 {
		return true
	}
	_, err := d.webhookSecret(hook)
	return err == nil && d.options.Console != nil
}

// announceNext makes the attempt that is due, or says how long until one is.
func (d *Daemon) announceNext(ctx context.Context, hook policy.Webhook) (wait time.Duration, err error) {
	if err := d.Store.QueueAnnouncements(ctx, time.Now().Add(-alerts.RetryWindow)); err != nil {
		return 0, err
	}
	next, err := d.Store.NextAnnouncement(ctx)
	if wait = time.Until(next.Due) + d.announceDelay(); err != nil || wait > 0 {
		return wait, err
	}
	if d.Store.Shared() {
		if taken, err := d.Store.TakeAnnouncement(ctx, next, time.Now().Add(time.Minute)); !taken {
			return 0, err
		}
	}
	d.count(0) // a daemon with something to announce is not idle
	var retry time.Time
	if err := d.deliver(ctx, hook, next.Subject); ctx.Err() != nil {
		return 0, ctx.Err()
	} else if err != nil {
		if time.Since(next.Created) < alerts.RetryWindow {
			retry = time.Now().Add(alerts.Backoff(next.Attempts + 1))
		}
		slog.Warn("the webhook has not taken an announcement", "id", next.Subject, "error", err,
			"again", !retry.IsZero())
	}
	return 0, d.Store.NoteAttempt(ctx, next.Subject, retry)
}

// deliver announces an approval or an alert, unless it has been dealt with meanwhile.
func (d *Daemon) deliver(ctx context.Context, hook policy.Webhook, id string) error {
	event, err := d.eventOf(ctx, id)
	if err != nil || event.ID == "" {
		return err
	}
	secret, err := d.webhookSecret(hook)
	if err != nil {
		return err
	}
	origin, err := d.consoleOrigin()
	if err != nil {
		return err
	}
	event.Link = origin + event.Link
	return alerts.Send(ctx, hook, secret, event)
}

func (d *Daemon) eventOf(ctx context.Context, id string) (alerts.Event, error) {
	if a, err := d.Store.Alert(ctx, id); !errors.Is(err, store.ErrNotFound) {
		if err != nil || a.ResolvedBy != "" {
			return alerts.Event{}, err
		}
		event := alerts.Event{
			ID: id, Type: "alert", Kind: a.Kind, Text: alerts.Title(a) + ": " + a.Message,
			Link: alerts.TracePath(a.Tenant, a.Trace), Tenant: a.Tenant, Session: a.Session,
		}
		if !strings.HasPrefix(a.Trace, "session:") {
			event.Run = a.Trace
		}
		return event, nil
	}
	outcome, err := d.Desk.Outcome(ctx, id)
	if op.HasCode(err, "no_approval") || err == nil && (outcome.Stage != gate.Pending || outcome.Approval.ID != id) {
		return alerts.Event{}, nil
	}
	a := outcome.Approval
	event := alerts.Event{
		ID: id, Type: "approval", Kind: a.Kind, Text: "Approval needed: " + a.Summary,
		Link: "/approvals/" + id, Tenant: a.Tenant, Session: a.Session, Run: a.Run, Expires: a.Expires,
	}
	if session.IsHandoff(a) {
		event.Type, event.Text = "handoff", "A person is needed: "+a.Summary
	}
	if site := siteOf(a); site != "" {
		event.Text += " on " + snapshot.Address(site)
	}
	if a.Task != "" {
		event.Text += ", for the task " + op.Quote(a.Task)
	}
	return event, err
}

func (d *Daemon) webhookSecret(hook policy.Webhook) ([]byte, error) {
	if hook.Secret != "" {
		secret, err := d.Vault.Secret(policy.DefaultTenant, hook.Secret)
		if err != nil {
			return nil, err
		}
		return []byte(secret.Text(time.Now())), nil
	}
	path := hook.SecretFile
	if !filepath.IsAbs(path) {
		path = d.home.Join(path)
	}
	secret, err := os.ReadFile(path)
	if secret = bytes.TrimSpace(secret); err == nil && len(secret) == 0 {
		err = errors.New(path + " is empty")
	}
	return secret, err
}
