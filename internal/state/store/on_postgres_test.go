//go:build apps

package store

import (
	"context"
	"log"
	"testing"

	"belay/e2e/testbed"
)

var server *testbed.PostgresServer

func TestMain(m *testing.M) {
	var err error
	server, err = testbed.StartPostgres(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	m.Run()
}

// newPath names a fresh database for openAt.
func newPath(t testing.TB) string { return server.NewDatabase(t) }
