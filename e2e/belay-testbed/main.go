// Command belay-testbed serves Gitea, MediaWiki or Tryton, for the suite's built-in cases or to try by hand.
// It prints where the application and its database are, and stops when its input ends.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"belay/e2e/testbed"
)

func main() {
	signal.Ignore(os.Interrupt) // the suite gets it too, and then closes the input
	if err := serve(context.Background(), strings.Join(os.Args[1:], " ")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, words string) error {
	switch name, argument, _ := strings.Cut(words, " "); name {
	case "gitea":
		app, err := testbed.StartGitea(ctx)
		if err != nil {
			return err
		}
		return errors.Join(announce(app.URL, app.DB), app.Close())
	case "mediawiki":
		app, err := testbed.StartMediaWiki(ctx)
		if err != nil {
			return err
		}
		return errors.Join(announce(app.URL, app.DB), app.Close())
	case "tryton":
		port, err := strconv.Atoi(cmp.Or(argument, "0"))
		if err != nil {
			break
		}
		app, err := testbed.StartTrytonOn(ctx, port)
		if err != nil {
			return err
		}
		return errors.Join(announce(app.URL, app.DB), app.Close())
	}
	return errors.New("usage: belay-testbed gitea | mediawiki | tryton [PORT]")
}

func announce(url, database string) error {
	if err := json.NewEncoder(os.Stdout).Encode(map[string]string{"url": url, "database": database}); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}
