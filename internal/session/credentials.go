package session

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"belay/internal/browser"
	"belay/internal/rules/redact"
)

// maxCredentials bounds what a site that mints a token for each request can make a session remember.
const maxCredentials = 20_000

// meet keeps what a site gave the session out of its output. A name with a colon is never a vault's.
func (s *Session) meet(c browser.Credential) {
	if s.redactor.Known() > maxCredentials {
		return
	}
	switch c.Kind {
	case browser.Prefilled:
		// A form's stand-in for a password that it does not show is no secret.
		if strings.Trim(c.Value, string([]rune(c.Value)[:1])) != "" && !strings.EqualFold(c.Value, "password") {
			s.redactor.Add("site:"+c.Name, c.Value)
		}
	case browser.Typed:
		if c.Name == "password" { // which may be an ordinary word, and is known to whoever typed it
			s.redactor.AddToken("typed:password", c.Value)
		} else {
			s.redactor.Add("typed:"+c.Name, c.Value)
		}
	case browser.HTTPCookie:
		s.meetToken("site:cookie", c.Value)
	default:
		s.meetNamed(c.Name, c.Value, 0)
	}
}

func (s *Session) meetToken(name, value string) {
	if plain, err := url.PathUnescape(value); err == nil {
		value = plain // the redactor finds it escaped too
	}
	s.redactor.AddToken(name, value)
}

// meetNamed learns a value that scripts can read if its name marks it as a credential, and those inside JSON likewise.
func (s *Session) meetNamed(name string, value any, depth int) {
	const maxDepth = 6
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			s.meetNamed(key, inner, depth+1)
		}
	case string:
		var object map[string]any
		if depth < maxDepth && strings.HasPrefix(value, "{") && json.Unmarshal([]byte(value), &object) == nil {
			s.meetNamed(name, object, depth+1)
		} else if lower := strings.ToLower(name); redact.SensitiveName(name) || strings.Contains(lower, "sess") || strings.HasSuffix(lower, "sid") || strings.HasPrefix(value, "eyJ") {
			s.meetToken("site:token", strings.Trim(value, `"`))
		}
	}
}

// meetHeaders learns the tokens that a page sends, which it may have been given in any way.
func (s *Session) meetHeaders(header http.Header) {
	for name, values := range header {
		if name == "Authorization" || strings.HasPrefix(name, "X-") && redact.SensitiveName(name) {
			s.meet(
				browser.Credential{
					Kind:  browser.Header,
					Name:  "token",
					Value: values[0][strings.LastIndexByte(values[0], ' ')+1:],
				},
			)
		}
	}
}
