package helper

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/redact"
)

// screenSources looks for what must not be shared with a helper. It never repeats a secret.
func (t *trial) screenSources() error {
	texts := t.sources.texts()
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		secrets, err := t.host.Secrets(t.call, texts[name])
		if err != nil {
			return err
		}
		if len(secrets) > 0 {
			return unmet("%s holds the secret %s", op.Quote(name), plainWord(secrets[0]))
		}
		if line, finding := screen(texts[name], t.def.worksOn); finding != "" {
			return unmet("%s line %d holds %s", op.Quote(name), line, finding)
		}
	}
	return nil
}

// screen finds the first line with a credential, a URL that is not its own, or a path of one machine.
func screen(source string, isOwn func(url string) bool) (line int, finding string) {
	const quote = "\"'`"
	urls := regexp.MustCompile(`(?i)\b(?:https?|wss?|ftp)://[^\s` + quote + `<>\\)]+`)
	paths := regexp.MustCompile(
		`(?i)file:/|(?:^|[\s(=` + quote + `])` +
			`(?:/(?:home|root|tmp|var|etc|mnt|opt|private)/\w|(?-i:/Users/)\w|~/\w|[a-z]:\\)`,
	)
	keys := regexp.MustCompile(
		`-----BEGIN [A-Z ]*PRIVATE KEY|\b(?:AKIA[0-9A-Z]{16}|gh[pousr]_\w{30,}|sk-[\w-]{20,}|` +
			`xox[abp]-[\w-]{10,}|eyJ[\w-]{10,}\.[\w-]{10,}\.)`,
	)
	named := regexp.MustCompile(
		`(?i)(?:password|passwd|api_?key|token)[` + quote + `]?\s*[:=]\s*` +
			`[` + quote + `][^\s` + quote + `$]{6,}[` + quote + `]` +
			`|\b(?:fill|type)\(.*password[^,]*,\s*[` + quote + `][^` + quote + `$]+[` + quote + `]\s*\)`,
	)
	for i, text := range strings.Split(source, "\n") {
		if keys.MatchString(text) || named.MatchString(text) || redact.HasCard(text) {
			return i + 1, "what looks like a secret"
		}
		for _, url := range urls.FindAllString(text, -1) {
			if redact.Parameters(url) != url && !strings.Contains(url, "${") {
				return i + 1, "a URL with a credential"
			}
			// A pattern among its sites, such as http://localhost:*, stands for one of its origins.
			fixed, _, _ := strings.Cut(url, "${")
			if sample := strings.NewReplacer(":*", ":1", "*.", "a.").Replace(fixed); !isOwn(sample) {
				return i + 1, "the foreign URL " + op.Quote(op.Clip(url, 120))
			}
		}
		if paths.MatchString(urls.ReplaceAllString(text, "")) {
			return i + 1, "a path of one machine"
		}
	}
	return 0, ""
}
