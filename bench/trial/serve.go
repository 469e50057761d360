package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
)

// judgeSocket is where serve, which alone holds the applications, gives a report to whoever connects.
const judgeSocket = "judge.sock"

// serve runs the applications until ctx ends.
func (t trial) serve(ctx context.Context) (err error) {
	if entries, _ := os.ReadDir(t.dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and an earlier trial's turns would be counted; name a new folder", t.dir)
	}
	for _, folder := range []string{"bin", "home", "log", "work"} {
		if err := os.MkdirAll(t.path(folder), 0o700); err != nil {
			return err
		}
	}
	if err := os.WriteFile(t.path("pid"), []byte(strconv.Itoa(os.Getpid())+"\n"), 0o644); err != nil {
		return err
	}
	defer os.Remove(t.path("pid"))
	tool, err := t.newTool()
	if err != nil {
		return err
	}
	listener, err := net.Listen("unix", t.path(judgeSocket))
	if err != nil {
		return err
	}
	defer listener.Close()

	s := &scene{work: t.path("work")}
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.start(ctx); err != nil {
		return err
	}
	if err := t.writeFiles(tool, s); err != nil {
		return err
	}
	fmt.Println("ready:", t.path("brief.md"))

	context.AfterFunc(ctx, func() { listener.Close() })
	for {
		conn, err := listener.Accept()
		if err != nil {
			break
		}
		fmt.Fprint(conn, t.report(s))
		conn.Close()
	}
	report := t.report(s)
	fmt.Print(report)
	return errors.Join(os.WriteFile(t.path("report.txt"), []byte(report), 0o644), tool.stop())
}

// askForReport prints a running trial's report, or the last one of a trial that has stopped.
func (t trial) askForReport() error {
	if report, err := os.ReadFile(t.path("report.txt")); err == nil {
		_, err = os.Stdout.Write(report)
		return err
	}
	conn, err := net.Dial("unix", t.path(judgeSocket))
	if err != nil {
		return fmt.Errorf("no trial is being served in %s: %w", t.dir, err)
	}
	defer conn.Close()
	_, err = io.Copy(os.Stdout, conn)
	return err
}
