package frontends

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
)

type mcpAgent struct {
	*sdk.ClientSession
	t *testing.T
}

func connectMCP(t *testing.T, transport sdk.Transport, options *sdk.ClientOptions) mcpAgent {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, options).
		Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	return mcpAgent{session, t}
}

func stdioMCP(t *testing.T, b *harness.Belay, options *sdk.ClientOptions, flags ...string) mcpAgent {
	t.Helper()
	return connectMCP(t,
		&sdk.CommandTransport{Command: b.Command(append([]string{"mcp"}, flags...)...), TerminateDuration: time.Minute},
		options)
}

// use calls a tool whose text must have want, and gives its structured result.
func (a mcpAgent) use(want, tool string, args op.Args) (data op.Result) {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		a.t.Fatal(err)
	}
	text := result.Content[0].(*sdk.TextContent).Text
	structured, _ := json.Marshal(result.StructuredContent)
	_ = json.Unmarshal(structured, &data)
	a.t.Logf("%s %v\n%s", tool, args, text)
	if !strings.Contains(text, want) || result.IsError != (data.Error != nil && data.Status != op.StatusWaiting) {
		a.t.Fatalf("the result lacks %q, or isError is wrongly %v", want, result.IsError)
	}
	return data
}

// purchase takes the task that the server is bound to as far as Submit.
func (a mcpAgent) purchase(want, ref string, signIn bool) op.Result {
	a.t.Helper()
	a.use("goal", "task", op.Args{"do": "start", "input": op.Args{"quantity": 2, "ref": ref}})
	if signIn {
		a.use("ok", "act", op.Args{"do": "fill", "target": "label=Username", "text": demo.User})
		a.use("ok", "act", op.Args{"do": "fill", "target": "label=Password", "secret": demo.SecretName})
		a.use("Quantity", "act", op.Args{"do": "click", "target": `button "Sign in"`})
	}
	a.use("ok", "act", op.Args{"do": "select", "target": `combobox "Item"`, "option": "monitor-27"})
	a.use("ok", "act", op.Args{"do": "fill", "target": `textbox "Quantity"`, "text": 2})
	a.use("ok", "act", op.Args{"do": "fill", "target": `textbox "Reference"`, "text": ref})
	return a.use(want, "act", op.Args{"do": "click", "target": `button "Submit"`})
}

func TestMCPToolListIsSmallAndPlain(t *testing.T) {
	t.Parallel()
	list, err := stdioMCP(t, harness.Shared(t), nil).ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(list)
	t.Logf("%d bytes: %s", len(text), text)
	if len(text) > 6000 || strings.Contains(string(text), `"$`) {
		t.Error("the list is over 6 KB, or has $schema or $ref")
	}
	count := func(part string) int { return strings.Count(string(text), part) }
	if count(`"properties":{"`) != len(list.Tools) || count(`"properties":{}`) > 0 ||
		count(`"type":"object"`) != len(list.Tools)+count(`"additionalProperties":true`) {
		t.Error("an object's schema neither lists its properties nor says that it takes any")
	}
}

func TestMCPHasANewerClientFallBack(t *testing.T) {
	t.Parallel()
	const discover = `{"jsonrpc":"2.0","id":7,"method":"server/discover","params":{"_meta":` +
		`{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	b := harness.Shared(t)
	byStreams, _ := b.Stdin(discover + "\n").Command("mcp").Output()
	server := harness.ServeMCP(b)
	request, _ := http.NewRequest(http.MethodPost, server.URL, strings.NewReader(discover))
	request.Header.Set("Mcp-Protocol-Version", "2026-07-28")
	response, err := bearer(server.Token).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	byHTTP, _ := io.ReadAll(response.Body)
	for _, reply := range [][]byte{byStreams, byHTTP} {
		if !strings.Contains(string(reply), `"id":7,"error":{"code":-32601`) {
			t.Errorf("the reply is %s", reply)
		}
	}
}

func TestMCPServersShareNothingAndKeepToTheirLimits(t *testing.T) {
	t.Parallel()
	b, site, other := harness.New(t), harness.NewWitness(t, "127.0.0.1"), harness.NewWitness(t, "127.0.0.1")
	page := site.Page("/",
		`<title>Jar</title><p id=p></p><script>p.textContent = "jar holds [" + document.cookie + "]"; document.cookie = "a=1"</script>`)
	first, second := stdioMCP(t, b, nil), stdioMCP(t, b, nil, "--allow", site.URL)
	first.use("holds []", "open", op.Args{"url": page})
	first.use("holds [a=1]", "act", op.Args{"do": "reload"})
	second.use("no_page", "look", op.Args{"do": "snapshot"})
	second.use("holds []", "open", op.Args{"url": page})
	second.use("closed", "act", op.Args{"do": "close"})
	second.use("denied", "open", op.Args{"url": other.URL, "options": op.Args{"allow": other.URL}})
	other.Expect(0, "")

	shot, err := first.CallTool(t.Context(), &sdk.CallToolParams{Name: "look", Arguments: op.Args{"do": "screenshot"}})
	if err != nil || len(shot.Content) != 2 ||
		http.DetectContentType(shot.Content[1].(*sdk.ImageContent).Data) != "image/png" {
		t.Fatalf("the screenshot is %+v: %v", shot, err)
	}
	first.use("saved", "file", op.Args{"do": "screenshot", "out": "shots/a.png"})
	if _, err := os.Stat(filepath.Join(b.Dir, "shots/a.png")); err != nil {
		t.Error(err)
	}
	if value := first.use("Jar", "code", op.Args{"do": "js", "expr": "document.title"}).Value; value != "Jar" {
		t.Errorf("the value is %v", value)
	}
	if err := errors.Join(first.Close(), second.Close()); err != nil {
		t.Error(err)
	}
	b.Operator().OK("sessions").Has("no sessions")
}

func TestMCPDownloadsLeaveTheHomeAndTheUsersFilesAlone(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	b.Dir = filepath.Dir(b.Home) // as when a client starts its servers in the user's home folder
	b.Write("notes.txt", "mine")
	site.Page("/a.txt", "theirs")
	agent := stdioMCP(t, b, nil)
	agent.use("Get", "open", op.Args{"url": site.Page("/", `<a href="/a.txt" download>Get</a>`)})
	script := func(out string) op.Args {
		return op.Args{"do": "script", "source": `download('link "Get"', {out: "` + out + `"})`}
	}
	inHome := filepath.Join(filepath.Base(b.Home), "a.txt")
	agent.use("file_not_allowed", "code", script(inHome))
	agent.use("file_exists", "code", script("notes.txt"))
	agent.use("saved", "code", script("new.txt"))
	_, err := os.Stat(filepath.Join(b.Dir, inHome))
	if notes, _ := os.ReadFile(filepath.Join(b.Dir, "notes.txt")); err == nil || string(notes) != "mine" {
		t.Errorf("a download reached the home (%v), or left the user's notes as %q", err == nil, notes)
	}
}

func TestMCPReportsProgressAndCancels(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	progress := make(chan any, 1000)
	command := b.Command("mcp")
	input, _ := command.StdinPipe()
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	agent := connectMCP(t, &sdk.IOTransport{Reader: output, Writer: input}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, note *sdk.ProgressNotificationClientRequest) {
			progress <- note.Params.ProgressToken
		},
	})
	agent.use("Received", "open", op.Args{"url": site.URL})
	waitLong := func(ctx context.Context, token string) {
		go agent.CallTool(
			ctx,
			&sdk.CallToolParams{
				Meta:      sdk.Meta{"progressToken": token},
				Name:      "wait",
				Arguments: op.Args{"text": "never", "timeout": "1h"},
			},
		)
		for <-progress != token {
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	waitLong(ctx, "first")
	cancel()
	agent.use("Received", "act", op.Args{"do": "reload"}) // it would wait behind the other

	waitLong(t.Context(), "second")
	input.Close() // a client that dies in the middle of a call
	if err := command.Wait(); err != nil {
		t.Error(err)
	}
	b.Operator().OK("sessions").Has("no sessions")
}

func TestMCPAsksThePersonOnlyWhereTheOperatorSaidSo(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewPurchase(b)
	b.Want(op.StatusDenied, "mcp", "--elicit").Code("operator_only")
	b.Want(op.StatusInvalid, "mcp", "--task", "missing.yaml")
	var asked atomic.Int32
	answers := make(chan *sdk.ElicitResult, 1)
	person := &sdk.ClientOptions{
		ElicitationHandler: func(_ context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			asked.Add(1)
			if !strings.Contains(request.Params.Message, `total = "640.00"`) {
				t.Errorf("the person was shown %s", request.Params.Message)
			}
			return <-answers, nil
		},
	}
	want := func(questions int32, received int) {
		t.Helper()
		if asked.Load() != questions || site.Received() != received {
			t.Fatalf("the person was asked %d times, and the site received %d", asked.Load(), site.Received())
		}
	}
	approve := &sdk.ElicitResult{Action: "accept", Content: map[string]any{"decision": "approve"}}
	answers <- approve

	unasked := stdioMCP(t, b.Operator(), person, "--task", site.Task)
	unasked.use("denied bound", "open", op.Args{"url": site.Origin})
	held := unasked.purchase(`next: wait {"approval":"a`, "A-1", true)
	unasked.use("denied operator_only", "act", op.Args{"do": "approve", "id": held.Approval.ID})
	want(0, 0)

	agent := stdioMCP(t, b.Operator(), person, "--task", site.Task, "--elicit")
	agent.use("no_approval", "wait", op.Args{"approval": held.Approval.ID})
	agent.purchase("ok", "B-2", true)
	receipt := agent.use("done", "task", op.Args{"do": "finish"}).Receipt
	if receipt["number"] != site.State().Requests[0].Number {
		t.Errorf("the receipt is %v", receipt)
	}
	want(1, 1)
	answers <- &sdk.ElicitResult{Action: "accept", Content: map[string]any{"decision": "reject"}}
	agent.purchase("denied", "C-3", false)
	answers <- &sdk.ElicitResult{Action: "decline"} // as a client does by itself
	held = agent.purchase("waiting", "D-4", false)
	agent.use("waiting", "wait", op.Args{"approval": held.Approval.ID, "timeout": "100ms"})
	want(3, 1)
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestMCPOverHTTP(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), harness.NewWitness(t, "127.0.0.1")
	b.With("BELAY_MCP_TOKEN=short").Want(op.StatusInvalid, "mcp", "--http", "0").Code("bad_token")
	server := harness.ServeMCP(b)
	response, err := http.Post(server.URL, "application/json", nil)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		t.Fatalf("with no token: %v, %v", response, err)
	}
	b.Want(op.StatusDenied, "open", server.URL) // by any session, and before any client has come
	b.OK("close")
	connect := func() mcpAgent {
		return connectMCP(
			t,
			&sdk.StreamableClientTransport{
				Endpoint:   server.URL,
				HTTPClient: &http.Client{Transport: bearer(server.Token)},
			},
			nil,
		)
	}
	first, second := connect(), connect()
	first.use("Received", "open", op.Args{"url": site.URL + "/first"})
	second.use("no_page", "look", op.Args{"do": "snapshot"})
	second.use("denied", "open", op.Args{"url": strings.Replace(server.URL, "127.0.0.1", "localhost", 1)})
	second.use("Received", "open", op.Args{"url": site.URL + "/second"})
	first.Close()
	for deadline := time.Now().Add(time.Minute); strings.Contains(b.Operator().OK("sessions").Has("/second").Text,
		"/first"); {
		if time.Now().After(deadline) {
			t.Fatal("the session outlived its connection")
		}
	}
	server.Stop()
	b.Operator().OK("sessions").Has("no sessions")
}
