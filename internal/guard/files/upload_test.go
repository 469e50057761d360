package files

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheBytesCheckedAreTheBytesStaged(t *testing.T) {
	work := t.TempDir()
	original := write(t, work, "docs/a.pdf", pdf)
	staged, err := Uploads{Staging: t.TempDir()}.Stage(t.Context(), work, "docs/a.pdf")
	must(t, err)
	must(t, os.WriteFile(original, []byte(privateKey), 0o600))
	wantContent(t, staged.Path, pdf)
	got := fmt.Sprintf("%s %d %s %s %s", filepath.Base(staged.Path), staged.Size, staged.SHA256, staged.Type,
		staged.Scan)
	want := fmt.Sprintf("a.pdf %d %x application/pdf %s", len(pdf), sha256.Sum256([]byte(pdf)), ScanNone)
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	must(t, staged.Remove())
	wantContent(t, staged.Path, "")
}

func TestWhereUploadsMayComeFrom(t *testing.T) {
	top := t.TempDir()
	work := filepath.Join(top, "work")
	for _, name := range []string{
		"work/a.txt", "work/.env", "work/.x/a.txt", "work/tls.pem", "work/home/a.txt", "work2/a.txt", ".aws/config",
	} {
		write(t, top, name, "text")
	}
	for link, target := range map[string]string{
		"in.txt":     "a.txt",
		"out.txt":    "../work2/a.txt",
		"hidden.txt": ".env",
		"outdir":     "../work2",
		"own.txt":    "home/a.txt",
	} {
		must(t, os.Symlink(target, filepath.Join(work, link)))
	}
	u := Uploads{Checks: Checks{Home: filepath.Join(work, "home")}, Staging: t.TempDir()}
	check := func(workdir, code string, paths ...string) {
		for _, path := range paths {
			t.Run(path, func(t *testing.T) {
				_, err := u.Stage(t.Context(), workdir, path)
				wantCode(t, err, code)
			})
		}
	}
	check(work, "", "a.txt", "in.txt", filepath.Join(work, "a.txt"), "../work/a.txt")
	check(work, "no_file", "missing.txt")
	check(work, "not_a_file", ".")
	check(work, "file_not_allowed", ".env", ".x/a.txt", "tls.pem", "home/a.txt", "own.txt", "out.txt", "hidden.txt",
		"outdir/a.txt", "../work2/a.txt", "outdir/missing")
	check(filepath.Join(top, ".aws"), "file_not_allowed", "config")
	check(filepath.Join(work, "home"), "file_not_allowed", "a.txt")
	if _, err := openWithoutLinks(filepath.Join(ResolveExisting(work), "outdir", "a.txt")); err == nil {
		t.Error("a link that appeared after the check was followed")
	}
	u.Folders = []string{filepath.Join(top, "work2"), u.Home}
	check(work, "", "out.txt")
	check(work, "file_not_allowed", "a.txt", "home/a.txt")
}

func TestWhatUploadsMayHold(t *testing.T) {
	locked := []byte(zipOf("a", "text"))
	locked[strings.Index(string(locked), "PK\x01\x02")+8] |= 1
	checks := Checks{
		Clamd: fakeClamd(t, verdictOn), MaxSize: 1 << 20, MaxUnpackedSize: 1 << 20, MaxEntries: 5,
		FindSecret: func(text string) (string, bool) { return "pw", strings.Contains(text, "hunter2") },
	}
	for _, c := range []struct{ name, content, code string }{
		{"empty.txt", "", ""},
		{"countries.csv", "MZ,Mozambique\n", ""},
		{"prose.md", "ASIAPACIFICREGIONSALES and task-" + strings.Repeat("a1", 30), ""},
		{"report.xls", "<html><table></table></html>", ""},
		{"fine.zip", zipOf("a.pdf", pdf, "b.zip", zipOf("c", "text")), ""},
		{"fine.tgz", gzipOf(tarOf("a.pdf", pdf)), ""},
		{"program.pdf", program, "wrong_type"},
		{"program.dat", program, "wrong_type"},
		{"page.pdf", "<html>Sign in</html>", "wrong_type"},
		{"drawing.png", `<svg xmlns="http://www.w3.org/2000/svg"/>`, "wrong_type"},
		{"large.txt", strings.Repeat("x", 1<<20+1), "file_too_large"},
		{"key.txt", privateKey, "sensitive_file"},
		{"across-windows.txt", strings.Repeat(" ", searchWindow-25) + privateKey, "sensitive_file"},
		{"utf16.txt", "\xff\xfe" + strings.Join(strings.Split(privateKey, ""), "\x00"), "sensitive_file"},
		{"token.txt", "t=ghp_" + strings.Repeat("a1", 18), "sensitive_file"},
		{"card.csv", "me,4111 1111 1111 1111\n", "sensitive_file"},
		{"secret.pdf", pdf + "\x00hunter2\x00", "sensitive_file"},
		{"packed.zip", zipOf("a.tgz", gzipOf(tarOf("notes", privateKey))), "sensitive_file"},
		{"bad.txt", strings.Repeat(" ", 3*scanChunk) + badMark, "malware"},
		{"bomb.zip", zipOf("a", strings.Repeat("0", 2<<20)), "archive_limit"},
		{"bomb.gz", gzipOf(strings.Repeat("0", 2<<20)), "archive_limit"},
		{"many.zip", zipOf(slices.Repeat([]string{"a", ""}, 6)...), "archive_limit"},
		{"deep.zip", zipOf("a", zipOf("b", zipOf("c", zipOf("d", "")))), "archive_limit"},
		{"slip.tar", tarOf("../x", "text"), "unsafe_name"},
		{"cut.gz", gzipOf(strings.Repeat("some text ", 50))[:25], "file_unreadable"},
		{"locked.zip", string(locked), "file_unreadable"},
		{"other.7z", "7z\xbc\xaf\x27\x1c\x00\x04", "file_unreadable"},
	} {
		t.Run(c.name, func(t *testing.T) {
			work, u := t.TempDir(), Uploads{Checks: checks, Staging: t.TempDir()}
			staged, err := u.Stage(t.Context(), work, write(t, work, c.name, c.content))
			wantCode(t, err, c.code)
			if left, _ := os.ReadDir(u.Staging); err != nil && len(left) > 0 {
				t.Error("a refused file was left staged")
			}
			if err == nil && staged.Scan != ScanClean {
				t.Errorf("the scan is %q", staged.Scan)
			}
		})
	}
}

func FuzzInspect(f *testing.F) {
	f.Add(zipOf("a", gzipOf(tarOf("b", "sk-AKIA"))))
	f.Fuzz(func(t *testing.T, content string) {
		spool := t.TempDir()
		Checks{
			MaxUnpackedSize: 1 << 16,
		}.inspect(t.Context(), io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))), "a", spool)
		if left, _ := os.ReadDir(spool); len(left) > 0 {
			t.Error("an unpacked file was left behind")
		}
	})
}

func BenchmarkStage10MB(b *testing.B) {
	work, u := b.TempDir(), Uploads{Staging: b.TempDir()}
	path := write(b, work, "a.csv", strings.Repeat("PR-10423,Monitor 27 inch,640.00\n", 10<<20/32))
	for b.Loop() {
		staged, err := u.Stage(b.Context(), work, path)
		must(b, err)
		staged.Remove()
	}
}
