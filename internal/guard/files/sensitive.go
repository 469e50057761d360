package files

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/redact"
)

const (
	searchWindow = 256 << 10
	// searchOverlap is read twice, so that nothing hides across two windows.
	searchOverlap = 8 << 10
	// minRun is the least printable text in binary data that is not mere chance.
	minRun = 6
)

// search notes the sensitive content of one file.
func (in *inspection) search(content io.Reader, isText bool) error {
	var window bytes.Buffer
	for {
		_, err := io.CopyN(&window, content, searchWindow)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if isText {
			// Without its zero bytes, UTF-16 reads as ASCII.
			in.searchText(strings.ReplaceAll(window.String(), "\x00", ""), true)
		} else {
			in.searchText(printableRuns(window.Bytes()), false)
		}
		if err != nil {
			return nil
		}
		window.Next(window.Len() - searchOverlap)
	}
}

func (in *inspection) searchText(text string, cards bool) {
	note := func(kind string, found bool) {
		if found && !slices.Contains(in.sensitive, kind) {
			in.sensitive = append(in.sensitive, kind)
		}
	}
	note("a private key", hasPrivateKey(text))
	note("an access token", hasToken(text))
	note("a card number", cards && redact.HasCard(text))
	if in.checks.FindSecret != nil {
		name, found := in.checks.FindSecret(text)
		note("the secret "+op.Quote(name), found)
	}
}

func printableRuns(data []byte) string {
	var out strings.Builder
	start := 0
	for i := 0; i <= len(data); i++ {
		if i < len(data) && ' ' <= data[i] && data[i] <= '~' {
			continue
		}
		if i-start >= minRun {
			out.Write(data[start:i])
			out.WriteByte('\n')
		}
		start = i + 1
	}
	return out.String()
}

func hasPrivateKey(text string) bool {
	return strings.Contains(text, "PRIVATE KEY-----") || strings.Contains(text, "PRIVATE KEY BLOCK-----") ||
		strings.Contains(text, "PuTTY-User-Key-File-") || hasPrefixed(text, "AGE-SECRET-KEY-", 50)
}

// hasToken knows the tokens that issuers mark with a prefix.
func hasToken(text string) bool {
	for _, token := range [...]struct {
		prefix string
		least  int
	}{
		{"AKIA", 16}, {"ASIA", 16}, {"AIza", 35}, {"ghp_", 36}, {"gho_", 36}, {"ghs_", 36}, {"ghu_", 36},
		{"github_pat_", 40},
		{"glpat-", 20}, {"xoxb-", 20}, {"xoxp-", 20}, {"sk_live_", 20}, {"rk_live_", 20}, {"sk-", 40}, {"npm_", 36},
		{"pypi-", 50}, {"hf_", 34}, {"eyJhbGci", 60},
	} {
		if hasPrefixed(text, token.prefix, token.least) {
			return true
		}
	}
	return false
}

// hasPrefixed finds a word that is prefix and at least least more characters,
// one of them a digit.
func hasPrefixed(text, prefix string, least int) bool {
	isTokenByte := func(c byte) bool {
		return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '-' ||
			c == '.' && prefix == "eyJhbGci"
	}
	// An AWS key is an exact length, and starts like a word.
	exact := least == 16
	for end := 0; ; {
		next := strings.Index(text[end:], prefix)
		if next < 0 {
			return false
		}
		start := end + next
		for end = start + len(prefix); end < len(text) && isTokenByte(text[end]); {
			end++
		}
		body := text[start+len(prefix) : end]
		if exact && (len(body) != least || strings.Trim(body, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") != "") {
			continue
		}
		if (start == 0 || !isTokenByte(text[start-1])) && len(body) >= least &&
			strings.ContainsAny(body, "0123456789") {
			return true
		}
	}
}
