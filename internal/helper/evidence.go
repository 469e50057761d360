package helper

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
)

// Verdict is the value of helper prove, and checklist.json.
type Verdict struct {
	Format   int     `json:"format"`
	Helper   string  `json:"helper"`
	Kind     string  `json:"kind"`
	Proven   bool    `json:"proven"`
	Hash     string  `json:"hash"`
	Checks   []Check `json:"checks"`
	Evidence string  `json:"evidence,omitempty"` // its folder; not kept in the folder itself
}

// verdict records the proof, and gives the checklist and the evidence.
func (t *trial) verdict(ctx context.Context) op.Result {
	now, hashes, failure := time.Now().UTC(), t.sources.hashes(), t.list.failure(t.name)
	v := Verdict{
		Format: proofFormat,
		Helper: t.name,
		Kind:   t.def.Kind,
		Proven: failure == nil,
		Hash:   hashes.Sum(),
		Checks: t.list,
	}
	result := op.Result{Status: op.StatusOK, Writes: t.writes}
	under, folder := t.sources.dir, path.Join("evidence", t.name, now.Format("20060102-150405.000"))
	if out := t.call.Args.String("out"); out != "" {
		under, folder = out, "."
		if !filepath.IsAbs(out) {
			under = filepath.Join(t.call.Dir, out)
		}
	}
	files := t.evidence(ctx, v, now)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := files[name]
		secrets, err := t.host.Secrets(t.call, content)
		if err != nil || len(secrets) > 0 ||
			name == "diff.patch" && t.screenSources() != nil {
			content = "Left out: it may hold a secret.\n"
		}
		result.Files = append(result.Files, op.File{Under: under, Path: path.Join(folder, name), Data: []byte(content)})
	}
	v.Evidence = filepath.Join(under, folder)
	result.Value = v
	for _, line := range t.list {
		result.Say(line.String())
	}
	result.Say("evidence: " + op.Quote(v.Evidence))
	record := proof{
		Format: proofFormat, Date: now, Workspace: t.sources.dir, Signature: t.def.signature(), About: t.def.About,
		Sites: t.def.Sites, Hashes: hashes, Sources: t.sources.texts(),
	}
	if err := t.runner.keep(t.call, t.name, record, v.Proven); err != nil {
		failure = err
	}
	if failure != nil {
		result.Fail(failure)
	}
	return result
}

func (t *trial) evidence(ctx context.Context, v Verdict, now time.Time) map[string]string {
	environment := map[string]any{
		"format":     proofFormat,
		"date":       now.Format(time.RFC3339),
		"os":         runtime.GOOS + "/" + runtime.GOARCH,
		"belay":      strings.TrimSpace(ownOutput(ctx, "--version")),
		"browser":    t.product,
		"cdp":        t.protocol,
		"connection": t.list[0].String(),
	}
	for _, name := range []string{"agent", "model"} {
		if t.call.Args.Has(name) {
			environment[name] = t.call.Args.String(name)
		}
	}
	markdown := fmt.Sprintf(
		"# Proof of %s\n\nDate: %s. Kind: %s. Proven: %t. Hash: `%s`.\n\n| Result | Check | Seen |\n|---|---|---|\n",
		t.name, now.Format(time.RFC3339), v.Kind, v.Proven, v.Hash)
	for _, line := range t.list {
		markdown += fmt.Sprintf("| %s | %s | `%s` |\n", line.verdict(), line.Claim,
			strings.NewReplacer("|", `\|`, "`", "'").Replace(line.Detail))
	}
	var earlier map[string]string
	if last := t.runner.lastProof(t.call, t.name); last != nil {
		earlier = last.Sources
	}
	hashes := t.sources.hashes()
	maps.DeleteFunc(hashes, func(_, hash string) bool { return hash == "" })
	asJSON := func(value any) string { return string(mustJSON(value, "  ")) + "\n" }
	return map[string]string{
		"checklist.md":     markdown,
		"checklist.json":   asJSON(v),
		"environment.json": asJSON(environment),
		"help.txt":         ownOutput(ctx, "--help"),
		"states.json":      asJSON(t.states),
		"hashes.json":      asJSON(hashes),
		"diff.patch":       diff(earlier, t.sources.texts()),
	}
}

// ownOutput is what this binary prints for a flag.
func ownOutput(ctx context.Context, flag string) string {
	binary, err := os.Executable()
	var out []byte
	if err == nil {
		out, err = exec.CommandContext(ctx, binary, flag).Output()
	}
	if err != nil {
		return "belay " + flag + " failed\n"
	}
	return string(out)
}

// diff is a unified diff with one hunk for each file, from its first changed line to its last.
func diff(before, after map[string]string) string {
	var out strings.Builder
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if before[name] == after[name] {
			continue
		}
		old, now := slices.Collect(strings.Lines(before[name])), slices.Collect(strings.Lines(after[name]))
		head, tail := 0, 0
		for head < min(len(old), len(now)) && old[head] == now[head] {
			head++
		}
		for head+tail < min(len(old), len(now)) && old[len(old)-1-tail] == now[len(now)-1-tail] {
			tail++
		}
		const context = 3
		from, more := max(head-context, 0), min(tail, context)
		side := func(prefix string, lines []string) (label, span string) {
			if len(lines) == 0 {
				return "/dev/null", "0,0"
			}
			return prefix + name, fmt.Sprintf("%d,%d", from+1, len(lines)-tail+more-from)
		}
		oldLabel, oldSpan := side("a/", old)
		newLabel, newSpan := side("b/", now)
		fmt.Fprintf(&out, "--- %s\n+++ %s\n@@ -%s +%s @@\n", oldLabel, newLabel, oldSpan, newSpan)
		for i, lines := range [][]string{old[from:head], old[head : len(old)-tail], now[head : len(now)-tail],
			now[len(now)-tail:][:more]} {
			for _, line := range lines {
				if !strings.HasSuffix(line, "\n") {
					line += "\n\\ No newline at end of file\n"
				}
				out.WriteString(" -+ "[i:i+1] + line)
			}
		}
	}
	return out.String()
}
