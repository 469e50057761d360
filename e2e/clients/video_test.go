//go:build clients

package clients

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"belay/e2e/harness"
)

func TestFFmpegMakesAVideoOfARun(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"run.webm", "run.mp4"} {
		b := harness.New(t)
		site := harness.NewPurchase(b)
		b.OK("open", site.Origin, "--viewport", "901x601")
		b.OK("video", "start")
		site.Start(b, "A-1") // which replaces the session
		site.SignIn(b)
		site.FillIn(b, "A-1")
		b.OK("video", "stop", "--out", name)
		probed, err := exec.Command("ffprobe", "-v", "error", "-count_frames", "-of", "default=nw=1:nk=1",
			"-show_entries", "stream=width,height,nb_read_frames:format=duration", filepath.Join(b.Dir, name)).Output()
		var width, height, frames int
		var seconds float64
		_, _ = fmt.Sscan(string(probed), &width, &height, &frames, &seconds)
		if err != nil || width != 902 || height != 602 || frames < 7 || seconds < 4 {
			t.Errorf("%s: %v: %s", name, err, probed)
		}
	}
}
