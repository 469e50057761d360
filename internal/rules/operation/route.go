package operation

import (
	"path"
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
)

// WithRoute reads a request to a site's index whose query holds the real path, as in /index.php?route=orders/7.
// Where nothing else names the call, its methods and that route do. Either way the route is a hint.
func (c Call) WithRoute(requestPath string, methods []string) Call {
	routes := routesIn(c.Fields.Query)
	if len(routes) == 0 || !isIndex(requestPath) || c.Fields.Unreadable != "" {
		return c
	}
	var names, hints []string
	for _, route := range routes {
		resource := withoutKeys(route)
		hints = append(hints, path.Base(resource))
		for _, method := range methods {
			names = append(names, method+" "+resource)
		}
	}
	c.Operations = slices.Clone(c.Operations)
	for i := range c.Operations {
		c.Operations[i].Hints = slices.Concat(c.Operations[i].Hints, hints)
	}
	if len(c.Operations) == 1 && !c.Operations[0].named() && checkNames([]Operation{{Names: names}}) == nil {
		o := &c.Operations[0]
		o.Names, o.Methods, o.Resource = names, methods, strings.Join(routes, "|")
	}
	return c
}

func isIndex(requestPath string) bool {
	return strings.HasSuffix(requestPath, "/") || strings.HasPrefix(lastSegment(requestPath), "index.")
}

// routesIn returns the paths in fields such as route, api_route and r.
func routesIn(query fields.Value) []string {
	var values []fields.Value
	for _, m := range query.Members {
		isRoute := m.Name == "r" || m.Name == "route" || strings.HasSuffix(m.Name, "_route")
		if isRoute && strings.Contains(m.Text, "/") {
			values = append(values, fields.String(strings.TrimPrefix(m.Text, "/")))
		}
	}
	return texts(values)
}
