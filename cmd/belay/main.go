// Command belay is a browser harness for AI agents.
package main

import (
	"os"

	"belay/internal/front/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
