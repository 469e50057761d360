package compat

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

var release = flag.String("release", "", "a checkout of a release, with bin/belay built, from which to make testdata")

// Nothing in the home may expire while the test is in use. The token goes first: record again before 2036 ends.
const (
	longestToken  = "3650d"
	fiftyYears    = "18250d"
	lastingPolicy = "version: 1\napprovals: {expire: " + fiftyYears + "}\nlogins: {lifetime: " + fiftyYears +
		"}\ntrace: {retention: " + fiftyYears + "}\n"
)

func TestRecord(t *testing.T) {
	if *release == "" {
		t.Skip("it makes testdata, and needs -release")
	}
	program, err := filepath.Abs(filepath.Join(*release, "bin", "belay"))
	check(t, err)
	b := harness.New(t)
	b.Program = program
	check(t, os.WriteFile(surfaceFile, []byte(surfaceOf(b, *release).String()), 0o644))

	check(t, os.Mkdir(recordingFolder, 0o700))
	defer os.RemoveAll(recordingFolder)
	b = &harness.Belay{T: t, Program: program, Env: []string{"TZ=UTC"}}
	b.Home = filepath.Join(recordingFolder, "home")
	b.Dir = filepath.Join(recordingFolder, "work")
	fillHome(t, b)
	pack(t)

	b = unpack(t)
	b.Program = program
	answers := map[string]json.RawMessage{}
	for _, command := range []string{
		"secret list", "logins", "token list", "approvals", "batch list", "batch status b1 --rows",
		"status " + doneRun, "status " + doubtfulRun, "status " + heldRun,
		"trace list", "trace show " + doneRun, "trace verify " + doneRun, "trace verify " + doubtfulRun,
		"trace verify --file trace.json", "helper list",
	} {
		answers[command] = json.RawMessage(b.Operator().Run(strings.Fields(command)...).Raw)
	}
	text, err := json.MarshalIndent(answers, "", " ")
	check(t, err)
	check(t, os.WriteFile(answersFile, append(text, '\n'), 0o644))
}

// fillHome leaves one of each thing that belay stores.
func fillHome(t *testing.T, b *harness.Belay) {
	site := serveSite(t)
	b.Policy(lastingPolicy)
	for name, example := range map[string]string{
		"task.yaml": "purchase/batch.yaml",
		"belay-workspace/helpers/purchase-request.ts": "workspace/helpers/purchase-request.ts",
		"belay-workspace/helpers/find-request.ts":     "workspace/helpers/find-request.ts",
	} {
		content, err := os.ReadFile(filepath.Join(*release, "examples", example))
		check(t, err)
		b.Write(name, strings.ReplaceAll(string(content), demo.DefaultAddr, siteAddress))
	}
	operator := b.Operator()
	defer operator.Command("daemon", "stop").Run()
	operator.Stdin(demo.Password).OK("secret", "set", demo.SecretName, "--site", site.Origin)
	var made struct{ Token string }
	operator.OK("token", "create", "olga", "--role", "operator", "--expires", longestToken).Decode(&made)
	b.Write("token.txt", made.Token)

	done := b.In("done")
	operator.OK("approve", site.Submit(done, "DONE").Approval.ID)
	done.OK("finish")
	b.OK("trace", "export", doneRun, "--out", "trace.json")

	signedIn := b.In("signed-in")
	signedIn.OK("open", site.Origin+"/new")
	site.SignIn(signedIn)
	signedIn.Operator().OK("login", "erp")
	signedIn.OK("helper", "prove", "find-request")

	doubtful := site.Submit(b.In("doubt"), "DOUBT").Approval.ID
	site.Submit(b.In("held"), "HELD")
	b.Write("rows.csv", "ref,quantity\nROW-1,1\nROW-2,2\n")
	operator.OK("submit", "task.yaml", "rows.csv", "--approve")
	site.Arm(demo.DroppedReply, 1)
	operator.Want(op.StatusUnknown, "approve", doubtful)
}

// pack leaves out what is of the process or the machine.
func pack(t *testing.T) {
	file, err := os.Create(homeArchive)
	check(t, err)
	archive := zip.NewWriter(file)
	folder := os.DirFS(recordingFolder)
	check(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		check(t, err)
		if entry.Name() == "evidence" || entry.Name() == "profiles" {
			return fs.SkipDir
		}
		if !entry.Type().IsRegular() || slices.Contains([]string{".log", ".lock"}, filepath.Ext(path)) {
			return nil
		}
		content, err := fs.ReadFile(folder, path)
		check(t, err)
		packed, err := archive.Create(path)
		check(t, err)
		_, err = packed.Write(content)
		return err
	}))
	check(t, archive.Close())
	check(t, file.Close())
}
