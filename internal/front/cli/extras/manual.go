package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// page is a man page being written.
type page struct{ strings.Builder }

// manual is one page for every command, as a page for each would be about a hundred.
func manual(root *cobra.Command) string {
	p := &page{}
	p.WriteString(
		".TH BELAY 1 \"\" belay \"User Commands\"\n.nh\n.ad l\n.SH NAME\nbelay \\- a browser harness for AI agents\n",
	)
	p.WriteString(".SH SYNOPSIS\n.B belay\n.I command\n[arguments] [flags]\n.SH DESCRIPTION\n")
	p.prose(root.Long)
	p.WriteString(".SH OPTIONS\nEvery command takes these.\n")
	p.flags(root.PersistentFlags())
	for _, group := range root.Groups() {
		fmt.Fprintf(p, ".SH %s\n", escape(strings.ToUpper(group.ID)))
		for _, command := range root.Commands() {
			if command.GroupID == group.ID {
				p.command(command)
			}
		}
	}
	p.WriteString(".SH ENVIRONMENT\n")
	for _, variable := range [][2]string{
		{"BELAY_HOME", "The folder of all state, the policy and the socket. By default it is belay in the user's configuration folder."},
		{"BELAY_SESSION", "The browser session to use."},
		{"BELAY_WORKSPACE", "The folder of helpers and notes. By default it is ./belay-workspace."},
		{"BELAY_CHROME", "The browser to launch."},
		{"BELAY_CDP", "A running browser to attach to, such as http://127.0.0.1:9222."},
		{"BELAY_SERVER", "A remote belay to call."},
		{"BELAY_TOKEN", "The token that gives a command its rights."},
	} {
		p.item(variable[0], variable[1])
	}
	p.WriteString(".SH SEE ALSO\nThe pages in /usr/share/doc/belay, and\n.BR \"belay skill\" .\n")
	return p.String()
}

func (p *page) command(c *cobra.Command) {
	if !c.IsAvailableCommand() {
		return
	}
	if c.Runnable() {
		fmt.Fprintf(p, ".SS %s\n", escape(strings.TrimSuffix(c.UseLine(), " [flags]")))
		p.prose(cmp.Or(c.Long, c.Short))
		p.flags(c.LocalNonPersistentFlags())
	}
	for _, inner := range c.Commands() {
		p.command(inner)
	}
}

func (p *page) flags(set *pflag.FlagSet) {
	set.VisitAll(func(f *pflag.Flag) {
		if value, about := pflag.UnquoteUsage(f); !f.Hidden {
			p.item(strings.TrimSpace("--"+f.Name+" "+value), about)
		}
	})
}

func (p *page) item(name, about string) {
	fmt.Fprintf(p, ".TP\n.B %s\n%s\n", escape(name), escape(about))
}

// prose fills paragraphs, and keeps the indented lines of an example as they are.
func (p *page) prose(text string) {
	for paragraph := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n\n") {
		p.WriteString(".PP\n")
		for line := range strings.SplitSeq(paragraph, "\n") {
			if strings.HasPrefix(line, " ") {
				fmt.Fprintf(p, ".nf\n%s\n.fi\n", escape(line))
			} else {
				fmt.Fprintln(p, escape(line))
			}
		}
	}
}

// escape keeps text from being read as a request, and its hyphens and quotes fit to be pasted into a shell.
func escape(text string) string {
	var escaped strings.Builder
	escaped.WriteString(`\&`)
	roff := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "\n", " ")
	for _, r := range roff.Replace(text) {
		if r > '~' {
			fmt.Fprintf(&escaped, `\[u%04X]`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
