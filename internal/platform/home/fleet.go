package home

import (
	"slices"
	"strings"
)

// The variables that make a process part of a fleet.
const (
	DatabaseVariable = "BELAY_DATABASE_URL"
	FleetKeyVariable = "BELAY_FLEET_KEY"
)

// FleetKey holds the key that a fleet's processes have in common, and that its database must never hold.
func (d Dir) FleetKey() string { return d.Join("fleet.key") }

// Member names a home that keeps its state in a shared database.
func (d Dir) Member() string { return d.Join("member.id") }

// MetricsTokenVariable names the bearer token that opens a server's /metrics, and nothing else.
const MetricsTokenVariable = "BELAY_METRICS_TOKEN"

// WithoutFleet is an environment with no way into the shared database, for a browser or an agent.
func WithoutFleet(environment []string) []string {
	secret := []string{DatabaseVariable, FleetKeyVariable, MetricsTokenVariable, "PGPASSWORD", "PGSSLPASSWORD"}
	return slices.DeleteFunc(slices.Clone(environment), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(secret, name) || strings.HasPrefix(name, "OTEL_") && strings.HasSuffix(name, "_HEADERS")
	})
}
