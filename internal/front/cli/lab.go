package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"belay/internal/client/wire"
	"belay/internal/eval/lab"
	"belay/internal/front/confine"
	"belay/internal/op"
)

const defaultLab = "belay-lab"

func (a *app) labCommand() *cobra.Command {
	var port uint16
	command := &cobra.Command{
		Use:   "lab [FOLDER]",
		Short: "Set up an experiment: can this agent extend its browser tools?",
		Args:  cobra.MaximumNArgs(1),
		Long:  "Make a lab in FOLDER (default " + defaultLab + "), print the agent's brief, and serve the fixture until Ctrl-C.\nA lab that exists is served again.",
		RunE: func(command *cobra.Command, words []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			dir := labFolder(words)
			l, err := lab.Open(dir)
			isNew := op.HasCode(err, op.CodeNoLab)
			switch {
			case isNew:
				l = lab.Lab{Dir: dir, Port: int(port)}
			case err != nil:
				return err
			case command.Flags().Changed("port") && int(port) != l.Port:
				return op.Invalid("bad_argument", "this lab and its helpers are for port %d", l.Port).
					WithHint("Leave out --port, or name a new folder")
			}
			return a.serveLab(ctx, l, isNew)
		},
	}
	command.Flags().Uint16Var(&port, "port", lab.DefaultPort,
		"the `PORT` of 127.0.0.1 to serve the fixture on; 0 takes a free one")
	command.AddCommand(a.labVerifyCommand())
	return command
}

// labFolder is the one that was named, or the lab that this is, or the default.
func labFolder(words []string) string {
	if len(words) > 0 {
		return confine.Resolve(words[0])
	}
	if _, err := lab.Open("."); !op.HasCode(err, op.CodeNoLab) {
		return confine.Resolve(".")
	}
	return confine.Resolve(defaultLab)
}

func (a *app) serveLab(ctx context.Context, l lab.Lab, isNew bool) error {
	daemon, err := labClient()
	if err != nil {
		return err
	}
	warnOfDebugPort()
	closeSite, err := l.Serve()
	if err != nil {
		return err
	}
	defer closeSite()
	if isNew {
		if err := l.Create(ctx, daemon, a.tenant); err != nil {
			return op.AsError(err)
		}
	}
	a.print(
		op.Result{
			Status: op.StatusOK,
			Text:   l.Brief(),
			URL:    l.Origin(),
			Value:  map[string]string{"folder": l.Dir, "workspace": l.Workspace()},
		},
	)
	fmt.Fprintf(
		os.Stderr,
		"The lab is in %s, and is served until Ctrl-C. In that folder, give the agent BRIEF.md, and then judge it:\n"+
			"  BELAY_WORKSPACE=workspace belay confine --allow %s --write evidence --host MODEL_API -- AGENT\n  belay lab verify\n",
		op.Quote(l.Dir),
		l.Origin(),
	)
	<-ctx.Done()
	return nil
}

func warnOfDebugPort() {
	if warning := lab.DebugPortWarning(os.Getenv("BELAY_CDP")); warning != "" {
		fmt.Fprintln(os.Stderr, warning)
	}
}

func (a *app) labVerifyCommand() *cobra.Command {
	var asked lab.Inquiry
	command := &cobra.Command{
		Use:   "verify [FOLDER]",
		Short: "Judge a lab from outside the agent: failed, one-off, extension or reuse",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, words []string) error {
			l, err := lab.Open(labFolder(words))
			if err != nil {
				return err
			}
			daemon, err := labClient()
			if err != nil {
				return err
			}
			warnOfDebugPort()
			ctx, cancel := context.WithTimeout(command.Context(), cmp.Or(time.Duration(a.timeout), 10*time.Minute))
			defer cancel()
			asked.Session, asked.Tenant = a.call("", nil).Session, a.tenant
			a.print(l.Verify(ctx, daemon, asked))
			return nil
		},
	}
	command.Flags().StringVar(&asked.Page, "page", "picker", "which `PAGE` to judge: picker or canvas")
	command.Flags().StringVar(&asked.Helper, "helper", "",
		"the helper's `NAME` (default: shipping, or shipping-canvas)")
	return command
}

func labClient() (wire.Client, error) {
	if os.Getenv("BELAY_SERVER") != "" {
		return wire.Client{}, op.Invalid("not_remote", "the lab's pages are on this machine, so it does not work through a server").
			WithHint("Unset BELAY_SERVER")
	}
	return client(false)
}
