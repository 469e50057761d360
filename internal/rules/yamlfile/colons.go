package yamlfile

import (
	"strings"

	"github.com/goccy/go-yaml/token"
)

// rejoinColons mends what the library makes of host:port inside { }, which it takes for
// a name and a value. In YAML a colon with no space after it is part of the text.
func rejoinColons(tokens token.Tokens) (mended token.Tokens) {
	plain := func(t *token.Token) bool { return t.Indicator == token.NotIndicator }
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		for plain(t) && i+2 < len(tokens) && tokens[i+1].Type == token.MappingValueType && plain(tokens[i+2]) &&
			strings.HasSuffix(t.Origin, t.Value) && tokens[i+1].Origin == ":" && strings.HasPrefix(tokens[i+2].Origin,
			tokens[i+2].Value) {
			t = token.String(t.Value+":"+tokens[i+2].Value, t.Origin+":"+tokens[i+2].Origin, t.Position)
			i += 2
		}
		t.Prev, t.Next = nil, nil
		mended.Add(t)
	}
	return mended
}
