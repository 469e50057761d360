package console

import (
	"net/http"
	"strconv"
)

func (c *console) batches(r *http.Request) (any, error) {
	return c.operator.Batches().Latest(r.Context())
}

func (c *console) batch(r *http.Request) (any, error) {
	after, _ := strconv.Atoi(r.URL.Query().Get("after")) // anything else means the start
	page, err := c.operator.Batches().
		Page(r.Context(), r.PathValue("tenant"), r.PathValue("name"), r.URL.Query().Get("state"), after)
	page.Paused = withoutCommands(page.Paused)
	return page, err
}

func (c *console) results(r *http.Request) (any, error) {
	return c.operator.Batches().Results(r.Context(), r.PathValue("tenant"), r.PathValue("name"))
}
