package demo

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Look is how the site presents itself. Its zero value is the usual site.
type Look struct {
	Layout       string        // sidebar, wizard or legacy
	Language     string        // en, zh or ko
	Popups       string        // none, consent or survey
	Latency      time.Duration // before each answer
	Announcement string        // shown on each signed-in page, as if staff had posted it
}

func languages() []string { return []string{"en", "zh", "ko"} }

// SetLook changes every page from now on.
func (s *Site) SetLook(look Look) error {
	for _, choice := range []struct {
		name  string
		value *string
		among []string
	}{
		{"layout", &look.Layout, []string{"sidebar", "wizard", "legacy"}},
		{"language", &look.Language, languages()},
		{"popups", &look.Popups, []string{"none", "consent", "survey"}},
	} {
		*choice.value = cmp.Or(*choice.value, choice.among[0])
		if !slices.Contains(choice.among, *choice.value) {
			return fmt.Errorf("there is no %s %q; choose from %v", choice.name, *choice.value, choice.among)
		}
	}
	s.view.look.Store(&look)
	return nil
}

func (s *Site) setLookFrom(r *http.Request) error {
	latency, err := time.ParseDuration(cmp.Or(r.FormValue("latency"), "0"))
	if err != nil || latency < 0 {
		return fmt.Errorf("latency is %q; give a duration, as in latency=300ms", r.FormValue("latency"))
	}
	return s.SetLook(Look{
		Layout: r.FormValue("layout"), Language: r.FormValue("language"), Popups: r.FormValue("popups"),
		Latency: latency, Announcement: r.FormValue("announcement"),
	})
}

func (s *Site) addLatency(r *http.Request) {
	if latency := s.view.look.Load().Latency; latency > 0 {
		select {
		case <-time.After(latency):
		case <-r.Context().Done():
		}
	}
}
