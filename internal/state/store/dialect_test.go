package store

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

const awkwardText = "a\x00b\xff\xc3 é \uFFFD \U0010FF00\U0010FFFF\U0010F000\xf4\x8f"

func FuzzEscapedTextComesBack(f *testing.F) {
	f.Add("plain")
	f.Add(awkwardText)
	f.Fuzz(func(t *testing.T, text string) {
		escaped := escapeText(text)
		if !utf8.ValidString(escaped) || strings.Contains(escaped, "\x00") || unescapeText(escaped) != text {
			t.Errorf("%q is stored as %q, and read as %q", text, escaped, unescapeText(escaped))
		}
	})
}

func TestParametersAreCastOutsideQuotes(t *testing.T) {
	got := castParameters(`SELECT $1, $2, $12, $1::int, '$1 it''s $1', $ + $1`,
		func(n int) string { return map[int]string{1: "bigint", 12: "boolean"}[n] })
	if want := `SELECT $1::bigint, $2, $12::boolean, $1::int, '$1 it''s $1', $ + $1::bigint`; got != want {
		t.Errorf("got %s", got)
	}
}

// Each query that no other test reaches must at least be understood by both databases, and give any text back.
func TestAnyTextIsKept(t *testing.T) {
	ctx, s, text := t.Context(), openAt(t, newPath(t)), awkwardText
	r := must(s.CreateRun(ctx, Run{Tenant: text, Session: text, Task: text, TaskSource: text, Key: text, Site: text}))
	check(t, s.SaveCheckpoint(ctx, text, r.ID, []byte(text)))
	got := must(s.Runs(ctx, RunFilter{Tenant: text, Session: text, Key: text, Before: "r99"}))
	if len(got) != 1 || got[0].TaskSource != text || string(got[0].Checkpoint) != text {
		t.Errorf("runs: %+v", got)
	}
	found := must(s.SearchRuns(ctx, RunSearch{Key: text, Site: text, Limit: 9}))
	if len(found) != 1 || found[0].Tenant != text {
		t.Errorf("search: %+v", found)
	}
	w := commitBy(r)
	for range 400 { // too long for an index, however it is compressed
		w.Target += rand.Text()
	}
	id := must(s.Claim(ctx, w, text)).ID
	check(t, s.Resolve(ctx, id, Outcome{State: Unknown, Detail: text}))
	for name, got := range map[string][]Write{
		"unknown": must(s.UnknownWrites(ctx, text, w.Target)), "since": must(s.UnknownSince(ctx, time.Time{})),
		"weighty": must(s.TellingWrites(ctx, w.Owner, nil)),
		"last":    {must(s.LastWrite(ctx, w.Owner, w.Digest))}, "once": {must(s.WriteOnce(ctx, text, text))},
		"one": {must(s.Write(ctx, text, id))},
	} {
		if len(got) != 1 || got[0].Detail != text || got[0].Target != w.Target {
			t.Errorf("%s: %d writes, or not as stored", name, len(got))
		}
	}
	check(t, s.NoteHelperUse(ctx, text, text, HelperUse{Message: text}))
	if got := must(s.HelperUses(ctx, text, text, false, 9)); len(got) != 1 || got[0].Message != text {
		t.Errorf("uses: %+v", got)
	}
	check(t, s.AddFreeze(ctx, Freeze{Session: text}))
	check(t, s.ReplaceFreeze(ctx, Freeze{Session: text, Reason: text}))
	if got := must(s.Freezes(ctx)); len(got) != 1 || got[0].Reason != text {
		t.Errorf("freezes: %+v", got)
	}
	check(t, s.TrustTask(ctx, text, text, text, text))
	if !must(s.TaskTrusted(ctx, text, text)) || must(s.TaskTrusted(ctx, text, strings.ToValidUTF8(text, "\uFFFD"))) {
		t.Error("trust is not by the exact text")
	}
	for _, name := range []string{"a", "B", text} {
		check(t, s.SaveSession(ctx, Session{Tenant: text, Name: name}))
	}
	check(t, s.DeleteSession(ctx, text, "a"))
	if got := must(s.Sessions(ctx, text)); len(got) != 2 || got[0].Name != "B" || got[1].Name != text {
		t.Errorf("sessions: %+v", got)
	}
}
