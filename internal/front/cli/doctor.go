package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"belay/internal/browser"
	"belay/internal/browser/chrome"
	"belay/internal/client/wire"
	"belay/internal/daemon"
	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/service/fleet"
	"belay/internal/service/policyfile"
	"belay/internal/state/store"
)

// checkup is one thing that doctor looks at. It says what it found, or what is wrong and how to mend it.
type checkup struct {
	name string
	look func(context.Context, home.Dir) (string, error)
}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Say what is wrong with this machine, and how to mend it", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			dir, err := home.Locate()
			if err == nil {
				a.print(examine(command.Context(), dir))
			}
			return err
		},
	}
}

func examine(ctx context.Context, dir home.Dir) op.Result {
	type finding struct {
		Name   string `json:"name"`
		OK     bool   `json:"ok"`
		Detail string `json:"detail"`
	}
	if _, err := checkDaemon(ctx, dir); op.HasCode(err, wire.CodeSandboxed) {
		return op.Failure(err) // all else would be the sandbox's doing
	}
	result, problems := op.OK(""), 0
	var findings []finding
	for _, c := range []checkup{
		{"home", checkHome}, {"browser", checkBrowser}, {"policy", checkPolicy},
		{"database", checkDatabase}, {"vault", checkVault}, {"daemon", checkDaemon},
	} {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		detail, err := c.look(ctx, dir)
		cancel()
		mark := "ok   "
		if err != nil {
			detail, mark = err.Error(), "FAIL "
			problems++
		}
		findings = append(findings, finding{c.name, err == nil, detail})
		result.Say(mark + c.name + ": " + detail)
	}
	result.Value = findings
	if problems > 0 {
		result.Fail(op.Failed("doctor", "%s found", op.Count(problems, "problem")))
	}
	return result
}

func checkHome(_ context.Context, dir home.Dir) (string, error) {
	if err := dir.Create(); err != nil {
		return "", err
	}
	probe, err := os.CreateTemp(string(dir), "probe")
	if err != nil {
		return "", op.Failed("no_home", "%s cannot be written", dir).WithHint("Mend its permissions, or set BELAY_HOME")
	}
	if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
		return "", err
	}
	if token, err := os.Stat(dir.Token()); err == nil && token.Mode().Perm()&0o077 != 0 && os.PathSeparator == '/' {
		return "", op.Failed("open_token", "others can read the operator's token").
			WithHint("Run: chmod 600 %s", dir.Token())
	}
	return string(dir), nil
}

func checkBrowser(ctx context.Context, dir home.Dir) (string, error) {
	settings := wire.OwnSettings()
	if settings.CDP != "" {
		b, err := browser.Attach(ctx, settings.CDP)
		if err != nil {
			return "", err
		}
		return b.Product + ", attached, so some guards are weaker", b.Close()
	}
	path, err := chrome.Find(settings.Chrome, false)
	if err != nil {
		return "", err
	}
	b, err := browser.Launch(ctx, chrome.OptionsFor(dir, settings.Chrome))
	if op.HasCode(err, op.CodeNoSandbox) {
		return "", err
	} else if err != nil {
		return "", op.AsError(err).WithHint("Install it again, or set BELAY_CHROME to another browser")
	}
	found := b.Product + " at " + path
	if chrome.Unsandboxed() {
		found += ", with no sandbox because this is root"
	}
	if confinement := chrome.ConfinementOf(path); confinement != nil {
		user, _ := os.UserHomeDir() // without one, no folder is taken to be in reach
		found += ", a " + confinement.Kind
		if limit := confinement.Limit(user, string(dir)); limit != "" {
			found += ". Note: " + limit
		}
	}
	return found, b.Close()
}

func checkPolicy(ctx context.Context, dir home.Dir) (string, error) {
	loaded, _, err := policyfile.Load(dir.Policy())
	if url := os.Getenv(home.DatabaseVariable); url != "" && err == nil {
		return policyfile.CheckShared(ctx, dir, url)
	}
	if _, statErr := os.Stat(dir.Policy()); err != nil || statErr != nil {
		return "none, so the defaults hold", err
	}
	err = policyfile.CheckCertificates(loaded, daemon.OpenVault(dir))
	if err == nil && loaded.Files.Clamd != "" {
		err = files.PingClamd(ctx, loaded.Files.Clamd)
	}
	return dir.Policy(), err
}

func checkDatabase(ctx context.Context, dir home.Dir) (string, error) {
	if url := os.Getenv(home.DatabaseVariable); url != "" {
		return store.CheckPostgres(ctx, url)
	}
	if err := fleet.CheckUnshared(dir); err != nil {
		return "", err
	}
	if _, err := os.Stat(dir.Database()); errors.Is(err, os.ErrNotExist) {
		return "none yet", nil
	}
	return dir.Database(), store.Check(ctx, dir.Database())
}

func checkVault(ctx context.Context, dir home.Dir) (string, error) {
	if url := os.Getenv(home.DatabaseVariable); url != "" {
		return fleet.CheckVault(ctx, dir, url)
	}
	place, err := daemon.OpenVault(dir).Check()
	return "key: " + string(place), err
}

func checkDaemon(ctx context.Context, dir home.Dir) (string, error) {
	reply, err := wire.Client{Home: dir}.Try(ctx, op.Call{Op: "daemon status"})
	if errors.Is(err, wire.ErrNoDaemon) {
		return "not running; the first command starts it", nil
	}
	return reply.Result.Text, err
}
