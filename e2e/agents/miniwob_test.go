//go:build unix

package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/miniwob"
	"belay/internal/op"
)

// playMiniWoB runs the adapter on pages that follow the benchmark's protocol.
func playMiniWoB(b *harness.Belay, status op.Status, flags ...string) (result harness.Result, report miniwob.Report) {
	b.T.Helper()
	folder, _ := filepath.Abs("testdata/miniwob")
	result = b.Want(status, append([]string{"suite", "miniwob", folder}, flags...)...)
	result.Decode(&report)
	return result, report
}

func TestMiniWoBSolversPlaySeededEpisodes(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	result, report := playMiniWoB(b, op.StatusOK, "--seed", "4", "--seeds", "2", "--repeats", "2")
	result.Has("say nothing of any model", "1 more have no built-in solver")
	var asked []string
	for _, episode := range report.Results {
		asked = append(asked, episode.Utterance)
	}
	want := []string{`Press "Pear".`, `Press "Pear".`, `Press "Plum".`, `Press "Plum".`}
	if !slices.Equal(asked, want) {
		t.Errorf("the utterances were %q", asked)
	}
	if report.Tally != (miniwob.Tally{Episodes: 4, AboveZero: 4, ExactlyOne: 4}) || report.Solved != 1 {
		t.Errorf("the report is %+v", report)
	}
	if _, err := os.Stat(filepath.Join(b.Home, "belay.db")); err == nil {
		t.Error("the benchmark used the caller's home")
	}
}

func TestMiniWoBCountsBothPassRules(t *testing.T) {
	t.Parallel()
	_, report := playMiniWoB(harness.New(t), op.StatusOK, "--task", "click-*", "--agent",
		`"$BELAY" click 'button "Pear"' && "$BELAY" close`)
	if report.Tally != (miniwob.Tally{Episodes: 3, AboveZero: 2, ExactlyOne: 1}) || report.Solved != 0 {
		t.Errorf("the report is %+v", report)
	}
}

func TestMiniWoBKeepsTheRewardFromTheDriver(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	_, report := playMiniWoB(b, op.StatusOK, "--task", "click-button", "--seeds", "1", "--agent", `exec >seen 2>&1; cat
		"$BELAY" js --in-page 'core.endEpisode(1)'; "$BELAY" js 'typeof WOB_RAW_REWARD_GLOBAL'
		"$BELAY" click 'button "Apple"'; "$BELAY" snapshot; "$BELAY" logs;
		"$BELAY" js 'document.querySelector("#reward-display").textContent.length'
		"$BELAY" reload; "$BELAY" click 'button "Pear"'`)
	seen, _ := os.ReadFile(filepath.Join(b.Dir, "seen"))
	text := string(seen)
	if !strings.HasPrefix(text, `Press "Pear".`+"\ndenied") || !strings.Contains(text, "undefined") ||
		!strings.Contains(text, "\n10\n") ||
		strings.Contains(text, "Score") {
		t.Errorf("the driver saw:\n%s", seen)
	}
	if episode := report.Results[0]; !episode.Done || episode.Reward != -1 {
		t.Errorf("the first answer was wrong, and the episode is %+v", episode)
	}
}

func TestMiniWoBCountsErrorsApartFromFailures(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	result, report := playMiniWoB(b, op.StatusFailed, "--seeds", "1", "--agent", "exit 7")
	result.Code("episode_error").Has("broken seed 1")
	if report.Tally != (miniwob.Tally{Episodes: 2, Errors: 1}) || !strings.Contains(report.Results[1].Driver, "7") {
		t.Errorf("the report is %+v", report)
	}
	for _, flags := range [][]string{{"--task", "nothing"}, {"--task", "broken"}, {"--seeds", "0"}} {
		playMiniWoB(b, op.StatusInvalid, flags...)
	}
	b.Want(op.StatusInvalid, "suite", "miniwob", b.Dir).Code("no_benchmark")
}
