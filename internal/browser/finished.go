package browser

// Requests lists the remembered requests of the tab's page, its frames and its workers, oldest first.
func (t *Tab) Requests() (list []Exchange) {
	c := t.context
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	for _, x := range c.network.recent {
		if x.tab == t && (t.document == nil || x.ID >= t.document.ID) {
			list = append(list, *x)
		}
	}
	return list
}
