package testbed

import (
	_ "embed"
	"os"
	"path/filepath"
)

//go:embed mcp-client/client.js
var mcpClient []byte

// MCPClient returns the path of a Node script that calls a server with the official TypeScript client.
func MCPClient() (string, error) {
	dir, err := installed("mcp-client")
	if err == nil {
		dir, err = prepared(dir, mcpClient,
			func(dir string) error { return os.WriteFile(filepath.Join(dir, "client.js"), mcpClient, 0o644) })
	}
	return filepath.Join(dir, "client.js"), err
}
