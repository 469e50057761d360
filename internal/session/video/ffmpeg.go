package video

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
)

// Video is a finished one.
type Video struct {
	Data       []byte
	Name, Type string
	Length     time.Duration
	Cut        bool // the recording was full before it was stopped
}

// FindEncoder gives the path of ffmpeg, or says how to get it.
func FindEncoder() (string, error) {
	path, err := exec.LookPath("ffmpeg")
	if err != nil {
		return "", op.Failed("no_ffmpeg", "a video needs ffmpeg, which is not on the daemon's PATH").
			WithHint("Install it with: %s", installCommand(runtime.GOOS))
	}
	return path, nil
}

func installCommand(goos string) string {
	commands := map[string]string{"darwin": "brew install ffmpeg", "windows": "winget install Gyan.FFmpeg"}
	return cmp.Or(commands[goos], "sudo apt-get install ffmpeg")
}

// formatOf goes by the ending of the file that was asked for.
func formatOf(out string) (format string, codec []string, err error) {
	switch strings.ToLower(filepath.Ext(cmp.Or(out, ".webm"))) {
	case ".webm":
		return "webm", strings.Fields("-c:v libvpx -crf 8 -b:v 4M -deadline realtime -cpu-used 8"), nil
	case ".mp4":
		return "mp4", strings.Fields("-c:v libx264 -preset veryfast -movflags +faststart"), nil
	}
	return "", nil, op.Invalid("bad_argument", "%s is not the name of a video", op.Quote(out)).
		WithHint("End it in .webm or .mp4")
}

// Encode makes a video of the pictures so far, in the format that the name out asks for.
func (r *Recording) Encode(ctx context.Context, out string) (Video, error) {
	r.mu.Lock()
	frames, cut := slices.Clone(r.frames), r.cut
	r.mu.Unlock()
	format, codec, err := formatOf(out)
	if err != nil {
		return Video{}, err
	}
	ffmpeg, err := FindEncoder()
	if err != nil {
		return Video{}, err
	}
	if len(frames) == 0 {
		return Video{}, op.Failed("no_frames", "no page could be pictured so far").WithHint("Open one first")
	}
	size, err := png.DecodeConfig(bytes.NewReader(frames[0].png))
	if err != nil {
		return Video{}, err
	}
	folder, err := os.MkdirTemp("", "belay-video-")
	if err != nil {
		return Video{}, err
	}
	defer os.RemoveAll(folder)
	video := Video{Name: "video." + format, Type: "video/" + format, Cut: cut}
	if video.Length, err = writeFrames(folder, frames); err != nil {
		return Video{}, err
	}
	// Every picture is fitted to the first, whose sides these codecs need to be even.
	fit := fmt.Sprintf("scale=%[1]d:%[2]d:force_original_aspect_ratio=decrease,pad=%[1]d:%[2]d,setsar=1",
		(size.Width+1)&^1, (size.Height+1)&^1)
	command := exec.CommandContext(ctx, ffmpeg, slices.Concat(
		strings.Fields("-nostdin -loglevel error -f concat -i frames.txt -r 10 -pix_fmt yuv420p -vf "+fit),
		codec, []string{video.Name})...)
	command.Dir = folder
	if said, err := command.CombinedOutput(); ctx.Err() != nil {
		return Video{}, ctx.Err()
	} else if err != nil {
		return Video{}, op.Failed("ffmpeg_failed", "ffmpeg could not make the video (%v): %s", err,
			op.Quote(op.Clip(strings.TrimSpace(string(said)), 300))).
			WithHint("The recording is kept. Try the other of .webm and .mp4")
	}
	video.Data, err = os.ReadFile(filepath.Join(folder, video.Name))
	return video, err
}

// writeFrames writes the pictures, and their list for ffmpeg's concat format.
func writeFrames(folder string, frames []frame) (length time.Duration, err error) {
	var list strings.Builder
	for i, shown := range durations(frames) {
		name := fmt.Sprint(i, ".png")
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), frames[i].png, 0o600))
		fmt.Fprintf(&list, "file %s\nduration %.3f\n", name, shown.Seconds())
		length += shown
	}
	fmt.Fprintf(&list, "file %d.png\n", len(frames)-1) // a duration holds only if a picture follows
	return length, errors.Join(err, os.WriteFile(filepath.Join(folder, "frames.txt"), []byte(list.String()), 0o600))
}
