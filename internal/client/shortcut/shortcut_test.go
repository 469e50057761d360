package shortcut_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"belay/internal/client/shortcut"
	"belay/internal/op"
)

func TestLastWholeVerdictStandsWhereverTheDaemonDies(t *testing.T) {
	lost, done := shortcut.Verdict{Exit: 5, Output: "unknown\n"}, shortcut.Verdict{Output: "ok\n"}
	stream := append(lost.Encode(), done.Encode()...)
	for cut := range len(stream) + 1 {
		want := lost
		if cut < len(lost.Encode()) {
			want = shortcut.Verdict{Exit: shortcut.Declined}
		} else if cut == len(stream) {
			want = done
		}
		if got := shortcut.LastVerdict(bytes.NewReader(stream[:cut])); got != want {
			t.Errorf("cut at %d, the verdict is %+v, want %+v", cut, got, want)
		}
	}
}

func TestOlderDaemonsRefusalIsNoVerdict(t *testing.T) {
	got := shortcut.LastVerdict(bytes.NewBufferString(`{"result":{"status":"invalid"}}` + "\n"))
	if got.Exit != shortcut.Declined {
		t.Errorf("the verdict is %+v", got)
	}
}

func TestDaemonIsNeverAskedToReadOrWriteTheCallersFiles(t *testing.T) {
	for _, spec := range op.Table() {
		usesFiles := slices.ContainsFunc(spec.Params,
			func(p op.Param) bool { return p.Type == op.Bytes || p.Name == "out" })
		if shortcut.Takes(spec.Name) && (usesFiles || spec.Group != op.Looking && spec.Group != op.Acting) {
			t.Errorf("%s takes the shortcut", spec.Name)
		}
	}
}

func FuzzReadLine(f *testing.F) {
	f.Add(shortcut.Line{Dir: "/", Args: []string{"fill", "@e1", ""}}.Encode())
	f.Add([]byte{1, 255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, data []byte) {
		if line, ok := shortcut.ReadLine(bytes.NewReader(data)); ok {
			again, _ := shortcut.ReadLine(bytes.NewReader(line.Encode()))
			if len(line.Args) == 0 || !reflect.DeepEqual(line, again) {
				t.Errorf("%+v came back as %+v", line, again)
			}
		}
	})
}
