package redact

import (
	"net/url"
	"strings"
)

// SensitiveName reports whether a field, parameter or header of this name holds
// a credential. Of a path such as user[password], the last part decides.
func SensitiveName(name string) bool {
	name = strings.TrimRight(name, "[]")
	last := name[strings.LastIndexAny(name, "[.")+1:]
	switch plain(last) {
	case "pass", "pw", "pwd", "pin", "otp", "totp", "cvv", "cvv2", "cvc", "csc", "auth", "jwt", "sid", "sig",
		"signature":
		return true
	}
	whole := plain(name)
	// These mark a place in a list, and an agent needs them to go on.
	for _, ending := range [...]string{"pagetoken", "nexttoken", "continuationtoken"} {
		if strings.HasSuffix(whole, ending) {
			return false
		}
	}
	whole = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(whole, "0123456789"), "confirmation"), "confirm")
	for _, ending := range [...]string{
		"password", "passwd", "passphrase", "passcode", "secret", "token", "apikey", "accesskey", "secretkey",
		"privatekey", "authorization", "cookie", "credential", "sessionid", "sessid", "sessionkey", "csrf", "xsrf",
		"amzsignature", "googsignature", "samlresponse", "assertion", "codeverifier", "onetimecode", "securitycode",
	} {
		if strings.HasSuffix(whole, ending) {
			return true
		}
	}
	return false
}

// plain is name in lower case with only its letters and digits.
func plain(name string) string {
	out := make([]byte, 0, 64)
	for i := range len(name) {
		if isWordByte(name[i]) {
			out = append(out, name[i]|0x20)
		}
	}
	return string(out)
}

// Header returns a header's value as it may be shown.
func (r *Redactor) Header(name, value string) string {
	if SensitiveName(name) {
		return Mask
	}
	return r.Text(value)
}

// Parameters hides the password and the sensitive parameters of each URL in text.
func Parameters(text string) string {
	text = urlPasswords(text)
	var out strings.Builder
	done := 0
	for i := 0; ; {
		next := strings.IndexByte(text[i:], '=')
		if next < 0 {
			break
		}
		equals := i + next
		start := equals
		for start > i && (isWordByte(text[start-1]) || strings.IndexByte("_-.[]%", text[start-1]) >= 0) {
			start--
		}
		i = equals + 1
		if start == 0 || strings.IndexByte("?&#;", text[start-1]) < 0 {
			continue
		}
		name := text[start:equals]
		if decoded, err := url.QueryUnescape(name); err == nil {
			name = decoded
		}
		always := SensitiveName(name)
		// These are as often a product's code as a credential.
		if !always && name != "code" && name != "key" && name != "ticket" && name != "session" {
			continue
		}
		end := endOf(text, i, "&#")
		if value := text[i:end]; value != "" && !strings.HasPrefix(value, "[redacted") && (always || len(value) >= 16) {
			out.WriteString(text[done:i])
			out.WriteString(Mask)
			done, i = end, end
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

func urlPasswords(text string) string {
	var out strings.Builder
	done := 0
	for i := 0; ; {
		next := strings.Index(text[i:], "://")
		if next < 0 {
			break
		}
		start := i + next + len("://")
		authority := text[start:endOf(text, start, "/?#")]
		colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
		i = start
		if colon >= 0 && colon+1 < at {
			out.WriteString(text[done : start+colon+1])
			out.WriteString(Mask)
			done, i = start+at, start+at
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// endOf returns where a URL's part ends: at one of stops, or where the URL does.
func endOf(text string, i int, stops string) int {
	for i < len(text) && text[i] > ' ' && strings.IndexByte(stops, text[i]) < 0 &&
		strings.IndexByte(`"<>\`, text[i]) < 0 {
		i++
	}
	return i
}
