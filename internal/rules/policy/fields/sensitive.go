package fields

import (
	"slices"
	"strings"
	"unicode"
)

// What marks a field as sensitive: anywhere in its name, or as a whole word.
const (
	sensitiveParts = `password passwd passphrase passcode passwort kennwort motdepasse contrasena contraseña
		secret token apikey accesskey privatekey credential authorization cookie sessionid sessionkey samlresponse
		assertion cardnum cardno creditcard ccnum securitycode verificationcode recoverycode backupcode authcode
		onetime codeverifier csrf xsrf 密码 パスワード 비밀번호`
	sensitiveWords = " pass pwd pw senha pin otp totp mfa 2fa cvv cvc csc pan ssn jwt retype "
)

// Sensitive reports whether a field's path names a password, token, card or
// one-time code, whose value must be masked wherever it is shown or kept.
func Sensitive(path string) bool {
	words := Words(path)
	joined := strings.Join(words, "")
	for part := range strings.FieldsSeq(sensitiveParts) {
		if strings.Contains(joined, part) {
			return true
		}
	}
	if slices.Contains(words, "card") && (len(words) == 1 || slices.Contains(words, "number")) {
		return true
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return strings.Contains(sensitiveWords, " "+strings.TrimRight(word, "0123456789")+" ")
	})
}

// Masked returns the fields to show or keep: the leaves, with each sensitive value replaced.
func (s Set) Masked() []Field {
	var shown, hidden []Field
	for _, f := range s.Fields {
		switch {
		case insideAny(f, hidden): // the names inside a secret are part of it
		case f.Value != "" && f.File == nil && Sensitive(f.Path):
			hidden = append(hidden[:0], f)
			shown = append(shown, Field{Path: f.Path, Value: "[masked]", InQuery: f.InQuery})
		case !f.Encoded:
			shown = append(shown, f)
		}
	}
	return shown
}

// Words splits a name into lower-case words, at punctuation and at camelCase humps.
func Words(name string) []string {
	var b strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			b.WriteByte(' ')
			continue
		}
		if i > 0 && unicode.IsUpper(r) &&
			(unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			b.WriteByte(' ')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return strings.Fields(b.String())
}
