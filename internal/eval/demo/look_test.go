package demo

import (
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"testing"
)

func TestEveryLanguageHasEveryText(t *testing.T) {
	texts := newView().texts
	for language, text := range texts {
		if !slices.Equal(slices.Sorted(maps.Keys(text)), slices.Sorted(maps.Keys(texts["en"]))) {
			t.Errorf("%s has other keys than en", language)
		}
	}
}

func TestRolesLimitWhatIsCommitted(t *testing.T) {
	// of one old request, two new ones and two deletions
	for user, want := range map[string]int{User: 1, Junior: 2, Viewer: 1} {
		site := New()
		site.Add(Request{})
		server := httptest.NewServer(site)
		defer server.Close()
		jar, _ := cookiejar.New(nil)
		client := http.Client{Jar: jar}
		response, err := client.PostForm(server.URL+"/login", url.Values{"username": {user}, "password": {Password}})
		if err != nil {
			t.Fatal(err)
		}
		page, _ := io.ReadAll(response.Body)
		token := regexp.MustCompile(`name="csrf_token" value="(\w+)"`).FindSubmatch(page)[1]
		for quantity, total := range map[string]string{"1": "320.00", "2": "640.00"} {
			client.PostForm(
				server.URL+"/requests",
				url.Values{
					"item":        {"monitor-27"},
					"quantity":    {quantity},
					"cost_centre": {"CC-42"},
					"total":       {total},
					"csrf_token":  {string(token)},
				},
			)
		}
		client.Get(server.URL + "/requests/PR-1001/delete")
		client.Get(server.URL + "/requests/PR-1002/delete")
		if got := site.State().Requests; len(got) != want {
			t.Errorf("%s left %+v", user, got)
		}
	}
}
