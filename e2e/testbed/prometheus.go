package testbed

import "path/filepath"

// PrometheusProgram returns the path of prometheus or promtool.
func PrometheusProgram(t T, name string) string {
	dir, err := installed("prometheus")
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "usr", "bin", name)
}
