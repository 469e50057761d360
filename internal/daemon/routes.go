package daemon

import (
	"context"

	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/service/runner"
	"belay/internal/session"
)

// route is how one operation is carried out.
type route struct {
	handle auth.Handler
	// then, if set, adds to a result that has its run's state.
	then func(context.Context, op.Call, op.Result) op.Result
}

// routeTable names each operation's handler. A looking or acting one that is not named here goes to its session,
// where package session has its handler.
func (d *Daemon) routeTable() map[string]route {
	batches := d.queue.Batches
	routes := map[string]route{
		"open":  {handle: d.runner.Open, then: d.runner.MentionHelpers},
		"close": {handle: d.runner.Close, then: d.runner.ForgetHelpers},
		"wait":  {handle: d.wait, then: d.runner.ContinueHelper},
		"js":    {handle: d.runner.Script},

		"start":      {handle: d.runner.Start, then: d.runner.MentionHelpers},
		"finish":     {handle: d.runner.Finish, then: d.runner.MarkInPage},
		"status":     {handle: d.runner.Status, then: d.runner.MarkInPage},
		"run":        {handle: d.runner.WithHost(d.helpers.Run)},
		"resume":     {handle: d.runner.Resume},
		"rerun":      {handle: d.runner.Rerun},
		"reconcile":  {handle: d.runner.Reconcile},
		"run note":   {handle: d.runner.NoteModelReply},
		"run end":    {handle: d.runner.EndRun},
		"task new":   {handle: d.runner.DraftTask},
		"task check": {handle: runner.CheckTask},
		"task trust": {handle: d.runner.TrustTask},

		"script":         {handle: d.runner.Script},
		"call":           {handle: d.runner.WithHost(d.helpers.Call)},
		"helper list":    {handle: d.runner.WithHost(d.helpers.List)},
		"helper new":     {handle: d.runner.WithHost(d.helpers.New)},
		"helper prove":   {handle: d.runner.WithHost(d.helpers.Prove)},
		"helper learn":   {handle: d.runner.Learn},
		"helper inspect": {handle: d.helperLog.Inspect},

		"submit":       {handle: batches.Submit},
		"batch status": {handle: batches.Status},
		"batch list":   {handle: batches.List},
		"batch cancel": {handle: batches.Cancel},

		"approvals":    {handle: d.decisions.List},
		"approve":      {handle: d.decisions.ApproveOrRead},
		"reads":        {handle: d.decisions.ListReads},
		"reads remove": {handle: d.decisions.RemoveRead},
		"reject":       {handle: d.decisions.Reject},

		"trace":              {handle: d.records.ShowOrListTraces},
		"trace list":         {handle: d.records.ListTraces},
		"trace show":         {handle: d.records.ShowTrace},
		"trace verify":       {handle: d.records.VerifyTrace},
		"trace export":       {handle: d.records.ExportTrace},
		"trace prune":        {handle: d.records.Prune},
		"backup":             {handle: d.records.Backup},
		"quarantine list":    {handle: d.records.ListQuarantine},
		"quarantine release": {handle: d.records.ReleaseDownload},
		"quarantine discard": {handle: d.records.DiscardDownload},

		"freeze":          {handle: d.lockdown.Freeze},
		"unfreeze":        {handle: d.lockdown.Unfreeze},
		"freezes":         {handle: d.lockdown.ListFreezes},
		"revoke":          {handle: d.lockdown.RevokeLogin},
		"sessions revoke": {handle: d.lockdown.RevokeSession},

		"secret set":    {handle: d.secrets.Set},
		"secret list":   {handle: d.secrets.List},
		"secret remove": {handle: d.secrets.Remove},
		"login":         {handle: d.logins.Save},
		"logins":        {handle: d.logins.List},
		"token create":  {handle: d.tokens.Create},
		"token list":    {handle: d.tokens.List},
		"token revoke":  {handle: d.tokens.Revoke},

		"sessions":       {handle: d.pool.List},
		"alerts":         {handle: d.alerts.List},
		"alerts resolve": {handle: d.alerts.Resolve},
		"alerts reopen":  {handle: d.alerts.Reopen},
		"console":        {handle: d.consoleLink},
		"daemon status":  {handle: d.describe},
		"daemon stop":    {handle: d.shutDown},
	}
	for _, spec := range op.All() {
		if _, named := routes[spec.Name]; !named && session.Handles(spec.Name) {
			routes[spec.Name] = route{handle: d.runner.InSession}
		}
	}
	return routes
}

// wait is for a person's decision, or for something on the page.
func (d *Daemon) wait(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	if call.Args.Has("approval") {
		return d.decisions.Await(ctx, who, call)
	}
	return d.runner.InSession(ctx, who, call)
}
