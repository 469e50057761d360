package model

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"belay/internal/op"
)

// The providers. With none, the endpoint is taken to be OpenAI-compatible.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
)

// KeyVariable names the key for whichever endpoint is used.
const KeyVariable = "BELAY_MODEL_KEY"

// Settings name a model. They hold no key, so they may be stored.
type Settings struct {
	Name     string `json:"name"`
	Provider string `json:"provider,omitempty"`
	Endpoint string `json:"endpoint,omitempty"` // default: the provider's public one
	Prices   string `json:"prices,omitempty"`   // such as input=3,output=15
}

// New checks the settings and finds the key. It sends nothing.
func New(s Settings, getenv func(string) string) (*Client, error) {
	public := map[string]struct{ endpoint, keyVariable string }{
		Anthropic: {"https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"},
		OpenAI:    {"https://api.openai.com/v1", "OPENAI_API_KEY"},
	}[s.Provider]
	switch {
	case s.Name == "":
		return nil, op.Invalid("no_model", "no model is named").WithHint("Add --model NAME")
	case s.Provider != "" && public.endpoint == "":
		return nil, op.Invalid("bad_argument", "there is no provider %s", op.Quote(s.Provider)).
			WithHint("Use anthropic or openai, or only --endpoint for one that is OpenAI-compatible")
	case s.Provider == "" && s.Endpoint == "":
		return nil, op.Invalid("no_endpoint", "nothing says where the model %s is", op.Quote(s.Name)).
			WithHint("Add --provider anthropic, --provider openai or --endpoint URL")
	}
	c := &Client{Settings: s, base: s.Endpoint, keyFrom: KeyVariable, http: newHTTPClient(), Sleep: sleep}
	if s.Endpoint == "" { // a provider's own key goes to that provider and to nobody else
		c.base = public.endpoint
		c.responses.Store(s.Provider == OpenAI)
		if getenv(KeyVariable) == "" {
			c.keyFrom = public.keyVariable
		}
	}
	c.key = strings.TrimSpace(getenv(c.keyFrom))
	if c.key == "" && s.Endpoint == "" {
		return nil, op.Invalid("no_key", "there is no API key for %s", s.Provider).
			WithHint("Set %s or %s", public.keyVariable, KeyVariable)
	}
	if strings.ContainsFunc(c.key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, op.Invalid(CodeBadKey, "the key in %s has a space or a character that no key has", c.keyFrom).
			WithHint("Copy it again")
	}
	err := c.checkBase()
	if err == nil && s.Prices != "" {
		c.Prices, err = parsePrices(s.Prices, s.Provider == Anthropic)
	}
	return c, err
}

func (c *Client) checkBase() error {
	base, err := url.Parse(c.base)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil ||
		base.Fragment != "" || !regexp.MustCompile(`^(api-version=[\w.-]+)?$`).MatchString(base.RawQuery) {
		// It is not shown, as a password or a query may be a key.
		return op.Invalid("bad_argument",
			"the endpoint must be an http or https URL with no password, and no query but api-version").
			WithHint("Write it as http://127.0.0.1:11434/v1, and put any key in %s", KeyVariable)
	}
	address, _ := netip.ParseAddr(base.Hostname())
	if c.key != "" && base.Scheme == "http" && !address.IsLoopback() && base.Hostname() != "localhost" {
		return op.Invalid("bad_argument", "the key in %s would cross the network unencrypted", c.keyFrom).
			WithHint("Use an https endpoint, or unset it")
	}
	if base.RawQuery != "" {
		c.query = "?" + base.RawQuery
	}
	c.base, _, _ = strings.Cut(c.base, "?")
	c.base = strings.TrimRight(c.base, "/")
	if strings.HasSuffix(c.base, "/responses") {
		c.responses.Store(true)
	}
	for _, path := range []string{"/chat/completions", "/messages", "/responses"} {
		c.base = strings.TrimSuffix(c.base, path)
	}
	if strings.Trim(base.Path, "/") == "" || c.Provider == Anthropic && !strings.HasSuffix(c.base, "/v1") {
		c.base += "/v1"
	}
	return nil
}
