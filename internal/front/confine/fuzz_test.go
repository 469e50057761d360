package confine

import (
	"testing"

	"belay/internal/guard/egress"
)

func FuzzANamedHostCoversNoOther(f *testing.F) {
	for _, seed := range []string{
		"api.example.com", "https://*.a.example", "Loopback", " public", "localhost:*/", "http://127.0.0.1:*",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		named, err := parseHosts([]string{name})
		if err != nil {
			return
		}
		// Judging dials nothing.
		for _, host := range []string{"localhost", "127.0.0.1"} {
			for _, scheme := range []string{"http", "https"} {
				_, one := named.judge(egress.Destination{Scheme: scheme, Host: host, Port: 40001})
				_, another := named.judge(egress.Destination{Scheme: scheme, Host: host, Port: 40002})
				if one == nil && another == nil {
					t.Fatalf("%q covers any port of %s", name, host)
				}
			}
		}
	})
}
