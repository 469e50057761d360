package session

import (
	"context"
	"log/slog"
	"slices"

	"belay/internal/op"
	"belay/internal/rules/policy"
)

// permit gives the origin of a document that is about to load what the policy grants it.
func (s *Session) permit(url string) {
	origin, err := policy.ParseOrigin(url)
	if err != nil {
		return
	}
	var names []string
	for _, permission := range s.Scope().Terms(origin).Permissions {
		names = append(names, string(permission))
	}
	ctx, cancel := context.WithTimeout(context.Background(), op.DefaultTimeout)
	defer cancel()
	if err := s.context.Permit(ctx, origin.String(), names); err != nil {
		slog.Warn("a site's permissions were not set", "origin", origin, "error", err)
	}
}

// noteUnusedLocation says so if the site that was opened may not ask for the location that came with it.
func (st *step) noteUnusedLocation(url string) {
	origin, _ := policy.ParseOrigin(url)
	if st.args.Has("location") && !slices.Contains(st.Scope().Terms(origin).Permissions, policy.Geolocation) {
		st.result.Say("note: " + origin.String() + " is refused the location. " +
			"The operator can give that site permissions: [geolocation] in policy.yaml")
	}
}
