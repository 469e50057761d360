package model

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/e2e/modeltest"
	"belay/internal/op"
)

func connect(t *testing.T, provider, endpoint, key string) (*Client, *[]time.Duration) {
	t.Helper()
	c, err := New(
		Settings{
			Name:     "m",
			Provider: provider,
			Endpoint: endpoint,
			Prices:   "input=2,output=10,cache_read=0.2,cache_write=2.5",
		},
		func(name string) string { return map[string]string{KeyVariable: key}[name] },
	)
	if err != nil {
		t.Fatal(err)
	}
	var pauses []time.Duration
	c.Sleep = func(_ context.Context, pause time.Duration, _ string) error {
		pauses = append(pauses, pause)
		return nil
	}
	return c, &pauses
}

func opening() Request {
	return Request{System: "Browse.", MaxTokens: 100, Messages: []Message{{Notes: []string{"Go."}}},
		Tools: []Tool{{"look", "Look.", json.RawMessage(`{"type":"object"}`)}}}
}

func eachAPI(t *testing.T, test func(t *testing.T, provider string)) {
	for _, provider := range []string{Anthropic, OpenAI, ""} {
		t.Run("provider="+provider, func(t *testing.T) { t.Parallel(); test(t, provider) })
	}
}

func TestParallelCallsPicturesAndTheCache(t *testing.T) {
	var picture bytes.Buffer
	png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2)))
	eachAPI(t, func(t *testing.T, provider string) {
		many := modeltest.Turn{
			Text:  "Looking.",
			Calls: slices.Repeat([]modeltest.Call{{Name: "look", Arguments: `{"n":12345678901234567890}`}}, 15),
		}
		server := modeltest.New(t, provider, many, many, many)
		c, _ := connect(t, provider, server.URL, modeltest.Key)
		r, sent := opening(), 0
		for range 3 {
			reply, err := c.Ask(t.Context(), r)
			if err != nil || len(reply.Calls) != 15 || reply.Text != "Looking." || reply.Stop != Complete ||
				string(reply.Calls[0].Arguments) != many.Calls[0].Arguments {
				t.Fatalf("got %+v, %v", reply, err)
			}
			u := reply.Usage
			want := (2*float64(u.Input) + 500 + .2*float64(u.CacheRead) + 2.5*float64(u.CacheWrite)) / 1e6
			if u.CacheRead != sent || math.Abs(*u.Cost-want) > 1e-12 {
				t.Errorf("%v, after a prompt of %d tokens", u, sent)
			}
			answers := Message{Notes: []string{"A note."}}
			for _, call := range reply.Calls {
				answers.Results = append(answers.Results, Result{ID: call.ID})
			}
			answers.Results[0].PNG = picture.Bytes()
			r.Messages, sent = append(r.Messages, Message{Reply: reply}, answers), u.Prompt()
		}
		if last := server.Seen()[2]; last.Images != 2 || last.Replies != 2 {
			t.Errorf("the last request had %d pictures and %d replies", last.Images, last.Replies)
		}
	})
}

// complaints stands in for a test, to show that the strict server does complain.
type complaints struct {
	testing.TB
	said []string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.said = append(c.said, fmt.Sprintf(format, args...))
}

func TestTheStandInRefusesBrokenConversations(t *testing.T) {
	eachAPI(t, func(t *testing.T, provider string) {
		damages := map[string]func(*Request){
			"a missing result": func(r *Request) { r.Messages[2].Results = r.Messages[2].Results[1:] },
			"a stray result":   func(r *Request) { r.Messages[2].Results[0].ID = "other" },
			"a bad picture":    func(r *Request) { r.Messages[2].Results[0].PNG = []byte("no") },
			"a bad tool":       func(r *Request) { r.Tools[0].Name = "helper prove" },
		}
		damages["changed thinking"] = func(r *Request) {
			reply := r.Messages[1].Reply
			reply.verbatim = []byte(
				strings.NewReplacer("sealed", "opened", "reasoning ", "other ").Replace(string(reply.verbatim)),
			)
		}
		if provider == Anthropic {
			damages["an edited past"] = func(r *Request) { r.Messages[0].Notes[0] = "Stop." }
		}
		for name, damage := range damages {
			heard := &complaints{TB: t}
			server := modeltest.New(heard, provider,
				modeltest.Turn{Calls: slices.Repeat([]modeltest.Call{{Name: "look", Arguments: "{}"}}, 2)},
				modeltest.Turn{})
			c, _ := connect(t, provider, server.URL, modeltest.Key)
			r := opening()
			reply, _ := c.Ask(t.Context(), r)
			r.Messages = append(r.Messages, Message{Reply: reply},
				Message{Results: []Result{{ID: reply.Calls[0].ID}, {ID: reply.Calls[1].ID}}})
			damage(&r)
			if _, err := c.Ask(t.Context(), r); !op.HasCode(err, CodeRejected) || len(heard.said) != 1 {
				t.Errorf("%s: got %v and %q", name, err, heard.said)
			}
		}
	})
}

func TestFaults(t *testing.T) {
	eachAPI(t, func(t *testing.T, provider string) {
		server := modeltest.New(t, provider)
		c, pauses := connect(t, provider, server.URL, modeltest.Key)
		ask := func(faults ...modeltest.Fault) (*Reply, error) {
			*pauses = nil
			for _, fault := range faults {
				server.Then(modeltest.Turn{Fault: fault})
			}
			return c.Ask(t.Context(), opening())
		}
		_, err := ask(modeltest.Overload, modeltest.Overload, modeltest.RateLimit, "")
		if err != nil || len(*pauses) != 3 || (*pauses)[1] <= (*pauses)[0] || (*pauses)[2] != time.Second {
			t.Errorf("got %v after pauses of %v", err, *pauses)
		}
		_, err = ask(slices.Repeat([]modeltest.Fault{modeltest.Overload}, maxAttempts)...)
		if !op.HasCode(err, "model_busy") {
			t.Errorf("lasting overload gave %v", err)
		}
		for fault, code := range map[modeltest.Fault]string{
			modeltest.FullContext: CodeFull,
			modeltest.Quota:       "model_quota",
			modeltest.BadRequest:  CodeRejected,
		} {
			_, err := ask(fault)
			if !op.HasCode(err, code) || len(*pauses) > 0 || strings.Contains(err.Error(), modeltest.Key) {
				t.Errorf("%s gave %v after pauses of %v", fault, err, *pauses)
			}
		}
		for fault, stop := range map[modeltest.Fault]Stop{modeltest.CutOff: CutOff, modeltest.Refusal: Refused} {
			if reply, err := ask(fault); err != nil || reply.Stop != stop {
				t.Errorf("%s gave %+v, %v", fault, reply, err)
			}
		}
	})
}

func TestTheEndpointsAdviceOnRetryingIsTaken(t *testing.T) {
	for _, test := range []struct {
		status int
		header http.Header
		want   string // the first pause
	}{
		{http.StatusConflict, http.Header{"Retry-After": {"2"}}, "[2s]"},
		{http.StatusTooManyRequests, http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}, "[250ms]"},
		{http.StatusInternalServerError, http.Header{"X-Should-Retry": {"false"}}, "[]"},
		{http.StatusBadRequest, http.Header{"X-Should-Retry": {"true"}, "Retry-After": {"3"}}, "[3s]"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			maps.Copy(w.Header(), test.header)
			w.WriteHeader(test.status)
		}))
		c, pauses := connect(t, Anthropic, server.URL, modeltest.Key)
		if _, err := c.Ask(t.Context(), opening()); err == nil || fmt.Sprint(slices.Compact(*pauses)) != test.want {
			t.Errorf("%d %v gave %v after pauses of %v", test.status, test.header, err, *pauses)
		}
		server.Close()
	}
}

func TestCheckNamesAWrongKeyWithoutShowingIt(t *testing.T) {
	eachAPI(t, func(t *testing.T, provider string) {
		for _, unlisted := range []bool{false, true} {
			server := modeltest.New(t, provider, modeltest.Turn{Text: "ok"})
			server.Unlisted = unlisted
			for key, code := range map[string]string{"": "no_key", "wrong": CodeBadKey} {
				c, _ := connect(t, provider, server.URL, key)
				_, err := c.Check(t.Context())
				if !op.HasCode(err, code) || !strings.Contains(err.Error(), KeyVariable) ||
					strings.Contains(err.Error(), "wrong") {
					t.Errorf("the key %q gave %v", key, err)
				}
			}
			c, _ := connect(t, provider, server.URL, modeltest.Key)
			if paid, err := c.Check(t.Context()); err != nil || (paid != nil) != unlisted {
				t.Errorf("the right key gave %+v, %v", paid, err)
			}
		}
	})
}

func TestARedirectDoesNotGetTheKey(t *testing.T) {
	other := httptest.NewServer(
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }),
	)
	defer other.Close()
	server := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	c, _ := connect(t, Anthropic, server.URL, modeltest.Key)
	if _, err := c.Ask(t.Context(), opening()); !op.HasCode(err, CodeRejected) {
		t.Errorf("got %v", err)
	}
}

// New sends nothing, so the hosts here are only text.
func TestSettings(t *testing.T) {
	const local = "http://127.0.0.1:1"
	own := map[string]string{KeyVariable: "own"}
	providers := map[string]string{"ANTHROPIC_API_KEY": "a", "OPENAI_API_KEY": "o"}
	for _, test := range []struct {
		Settings
		env  map[string]string
		want string // the base and key, or an error's code
	}{
		{Settings{Provider: OpenAI}, providers, "no_model"},
		{Settings{Name: "m"}, providers, "no_endpoint"},
		{Settings{Name: "m", Provider: Anthropic}, nil, "no_key"},
		{Settings{Name: "m", Provider: Anthropic}, providers, "https://api.anthropic.com/v1 a"},
		{Settings{Name: "m", Provider: OpenAI}, own, "https://api.openai.com/v1 own"},
		{Settings{Name: "m", Provider: OpenAI, Endpoint: local}, providers, local + "/v1 "},
		{Settings{Name: "m", Endpoint: local + "/api/v1/chat/completions"}, own, local + "/api/v1 own"},
		{Settings{Name: "m", Endpoint: "http://model.invalid"}, own, "bad_argument"},
		{Settings{Name: "m", Endpoint: local + "?key=1"}, nil, "bad_argument"},
		{Settings{Name: "m", Provider: "other"}, own, "bad_argument"},
		{Settings{Name: "m", Endpoint: local}, map[string]string{KeyVariable: "a\nb"}, CodeBadKey},
		{Settings{Name: "m", Endpoint: local, Prices: "input=1"}, nil, "bad_argument"},
		{Settings{Name: "m", Endpoint: local, Prices: "input=NaN,output=1"}, nil, "bad_argument"},
		{Settings{Name: "m", Endpoint: local, Provider: Anthropic, Prices: "input=1,output=1"}, nil, "bad_argument"},
	} {
		c, err := New(test.Settings, func(name string) string { return test.env[name] })
		if !op.HasCode(err, test.want) && (err != nil || c.base+" "+c.key != test.want) {
			t.Errorf("%+v gave %+v, %v; want %s", test.Settings, c, err, test.want)
		}
	}
}

func TestSloppyCallsOfLocalServersAreMended(t *testing.T) {
	reply, err := chatReply([]byte(`{"choices":[{"finish_reason":"stop","message":{"tool_calls":[
		{"function":{"name":"a","arguments":{"x":1}}},{"function":{"name":"b","arguments":"{\"x\":"}},{"function":{"name":"c"}}]}}]}`), 1)
	got := fmt.Sprintf("%s", reply.Calls)
	if err != nil || got != `[{call_1_0 a {"x":1}} {call_1_1 b {"x":} {call_1_2 c {}}]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(`{"type":"message","content":[{"type":"tool_use","id":"a","input":{}}],"usage":{"input_tokens":1}}`)
	f.Add(`{"choices":[{"message":{"content":"a","tool_calls":[{"function":{"arguments":"{"}},null]}}]}`)
	f.Add(`{"status":"completed","output":[{"type":"function_call"},{"content":[{"type":"refusal"}]}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, decode := range []func([]byte, int) (*Reply, error){messagesReply, chatReply, responsesReply} {
			if reply, err := decode([]byte(body), 0); err == nil && !json.Valid(reply.verbatim) {
				t.Errorf("%q cannot be sent back", reply.verbatim)
			}
		}
	})
}
