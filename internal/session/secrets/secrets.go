// Package secrets knows what one session must keep out of its output: the vault's secrets,
// and the credentials that sites give it. It must never give a value back.
package secrets

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"belay/internal/browser"
	"belay/internal/rules/redact"
)

// maxCredentials bounds what a site that mints a token for each request can make a session remember.
const maxCredentials = 20_000

// Known is one session's secrets. The zero Known is ready, and is safe for concurrent use.
type Known struct {
	Redactor redact.Redactor

	mu     sync.Mutex
	stored *stored
}

// RecordCredential keeps what a site gave the session out of its output. A name with a colon is never a vault's.
func (k *Known) RecordCredential(c browser.Credential) {
	if k.Redactor.Known() > maxCredentials && c.Kind != browser.Typed { // a site cannot mint those
		return
	}
	switch c.Kind {
	case browser.Prefilled:
		// A form's stand-in for a password that it does not show is no secret.
		if strings.Trim(c.Value, string([]rune(c.Value)[:1])) != "" && !strings.EqualFold(c.Value, "password") {
			k.Redactor.Add("site:"+c.Name, c.Value)
		}
	case browser.Typed:
		if c.Name == "password" { // which may be an ordinary word, and is known to whoever typed it
			k.Redactor.AddToken("typed:password", c.Value)
		} else {
			k.Redactor.Add("typed:"+c.Name, c.Value)
		}
	case browser.HTTPCookie:
		k.recordToken("site:cookie", c.Value)
	default:
		k.recordNamed(c.Name, c.Value, 0)
	}
}

func (k *Known) recordToken(name, value string) {
	if plain, err := url.PathUnescape(value); err == nil {
		value = plain // the redactor finds it escaped too
	}
	k.Redactor.AddToken(name, value)
}

// recordNamed learns a value that scripts can read if its name marks it as a credential, and those inside JSON
// likewise.
func (k *Known) recordNamed(name string, value any, depth int) {
	const maxDepth = 6
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			k.recordNamed(key, inner, depth+1)
		}
	case string:
		var object map[string]any
		if depth < maxDepth && strings.HasPrefix(value, "{") && json.Unmarshal([]byte(value), &object) == nil {
			k.recordNamed(name, object, depth+1)
		} else if namesCredential(name) || strings.HasPrefix(value, "eyJ") {
			k.recordToken("site:token", strings.Trim(value, `"`))
		}
	}
}

func namesCredential(name string) bool {
	lower := strings.ToLower(name)
	return redact.SensitiveName(name) || strings.Contains(lower, "sess") || strings.HasSuffix(lower, "sid")
}

// RecordHeaders learns the tokens that a page sends, which it may have been given in any way.
func (k *Known) RecordHeaders(header http.Header) {
	for name, values := range header {
		if name == "Authorization" || strings.HasPrefix(name, "X-") && redact.SensitiveName(name) {
			token := values[0][strings.LastIndexByte(values[0], ' ')+1:]
			k.RecordCredential(browser.Credential{Kind: browser.Header, Name: "token", Value: token})
		}
	}
}
