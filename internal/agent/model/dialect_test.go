package model

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const (
	aCompletion = `{"choices":[{"message":{"tool_calls":[{"id":"a","function":{"name":"look"}}]}}]}`
	aResponse   = `{"status":"completed","output":[]}`
)

// serveDialect answers by a function of each request's address and body, which it also lists.
func serveDialect(t *testing.T, reply func(request string) (int, string)) (url string, requests *[]string) {
	requests = new([]string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		*requests = append(*requests, r.URL.RequestURI())
		status, text := reply(fmt.Sprint(r.URL, " api-key=", r.Header.Get("Api-Key"), " ", string(body)))
		w.WriteHeader(status)
		io.WriteString(w, text)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestEachEndpointIsAskedByTheAPIThatItTakes(t *testing.T) {
	const azure, version = "/openai/deployments/d", "?api-version=2025-04-01-preview"
	for _, test := range []struct {
		provider, path string
		status         int    // of chat completions
		said           string // by them
		want           string // the requests of two turns
	}{
		{OpenAI, "", 200, aCompletion, "[/v1/chat/completions /v1/chat/completions]"},
		{OpenAI, "", 404, "no such page", "[/v1/chat/completions /v1/responses /v1/responses]"},
		{"", "", 400, "To use function tools, use /v1/responses", "[/v1/chat/completions /v1/responses /v1/responses]"},
		{"", "/v1/responses", 500, "", "[/v1/responses /v1/responses]"},
		{OpenAI, azure + "/chat/completions" + version, 400, "Use /v1/responses", fmt.Sprintf(
			"[%s/chat/completions%s /openai/responses%[2]s /openai/responses%[2]s]", azure, version)},
	} {
		url, requests := serveDialect(t, func(request string) (int, string) {
			switch address, _, _ := strings.Cut(request, " "); {
			case strings.Contains(address, "api-version") != strings.Contains(request, "api-key=the-own-key"):
				return http.StatusUnauthorized, ""
			case strings.Contains(address, "/responses"):
				return http.StatusOK, aResponse
			}
			return test.status, test.said
		})
		c, _ := connect(t, test.provider, url+test.path, "the-own-key")
		_, _ = c.Ask(t.Context(), opening())
		if _, err := c.Ask(t.Context(), opening()); err != nil || fmt.Sprint(*requests) != test.want {
			t.Errorf("%+v: got %v, %v", test, *requests, err)
		}
	}
	c, err := New(Settings{Name: "m", Provider: OpenAI}, func(string) string { return "key" })
	if err != nil || !c.responses.Load() {
		t.Errorf("OpenAI's own endpoint is not asked by the Responses API: %v", err)
	}
}

func TestNoUsersMessageFollowsAToolsWhereThatIsRefused(t *testing.T) {
	last := ""
	url, requests := serveDialect(t, func(request string) (int, string) {
		last = request
		_, rest, _ := strings.Cut(request, `"role":"tool"`)
		if _, next, _ := strings.Cut(rest, `"role":`); strings.HasPrefix(next, `"user"`) {
			return http.StatusBadRequest, `{"object":"error","message":"Unexpected role 'user' after role 'tool'"}`
		}
		return http.StatusOK, aCompletion
	})
	c, _ := connect(t, "", url, "")
	r := opening()
	reply, _ := c.Ask(t.Context(), r)
	r.Messages = append(r.Messages, Message{Reply: reply},
		Message{Results: []Result{{ID: "a"}}, Notes: []string{"Mind."}})
	if _, err := c.Ask(t.Context(), r); err != nil || len(*requests) != 2 || !strings.Contains(last, "Mind.") {
		t.Errorf("a note gave %v after %d requests", err, len(*requests))
	}
	r.Messages[2].Results[0].PNG = []byte("picture")
	if _, err := c.Ask(t.Context(), r); err != nil || !strings.Contains(last, "image_url") {
		t.Errorf("a picture gave %v", err)
	}
}

func TestReasoningIsPaidForHoweverItIsReported(t *testing.T) {
	const details = `,"completion_tokens_details":{"reasoning_tokens":900}`
	for usage, want := range map[string][2]int{
		`"completion_tokens":950,"total_tokens":1050` + details: {950, 0},   // OpenAI
		`"completion_tokens":50,"total_tokens":1050`:            {950, 900}, // Gemini
		`"completion_tokens":50,"total_tokens":1050` + details:  {950, 900}, // xAI
		`"completion_tokens":50` + details:                      {950, 900},
		`"completion_tokens":50`:                                {50, 0},
	} {
		reply, err := chatReply([]byte(`{"choices":[{"message":{}}],"usage":{"prompt_tokens":100,`+usage+`}}`), 0)
		if err != nil || [2]int{reply.Usage.Output, reply.Uncapped} != want {
			t.Errorf("%s gave %+v, %v", usage, reply, err)
		}
	}
}

func TestContentInPartsIsReadAndSentBack(t *testing.T) {
	const content = `[{"thinking":[{"text":"Hm.","type":"text"}],"type":"thinking"},{"text":"Look.","type":"text"}]`
	reply, err := chatReply([]byte(`{"choices":[{"message":{"content":`+content+`}}]}`), 0)
	if err != nil || reply.Text != "Look." || !strings.Contains(string(reply.verbatim), content) {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestAPromptThatWasCutIsNoticed(t *testing.T) {
	for _, test := range []struct {
		fingerprint string
		second      int // tokens, after a first prompt of 3,000 and a result of 6,000 bytes
		cut         bool
		stop        Stop
	}{
		{"fp_ollama", 4600, false, Complete},
		{"fp_ollama", 3500, true, Full}, // old messages were dropped
		{"fp_ollama", 4096, true, Full}, // the text was clipped
		{"fp_other", 3500, true, Complete},
	} {
		prompt := 3000
		url, _ := serveDialect(t, func(string) (int, string) {
			return http.StatusOK, fmt.Sprintf(`{"system_fingerprint":%q,"usage":{"prompt_tokens":%d},%s`,
				test.fingerprint, prompt, aCompletion[1:])
		})
		c, _ := connect(t, "", url, "")
		r := opening()
		first, _ := c.Ask(t.Context(), r)
		r.Messages = append(r.Messages, Message{Reply: first},
			Message{Results: []Result{{ID: "a", Text: strings.Repeat("word ", 1200)}}})
		prompt = test.second
		if reply, err := c.Ask(t.Context(), r); err != nil || first.PromptCut || reply.PromptCut != test.cut ||
			reply.Stop != test.stop {
			t.Errorf("%+v gave %+v, %v", test, reply, err)
		}
	}
}
