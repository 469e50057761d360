package httpauth

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"belay/internal/op"
)

// Explain says why a 401 from origin stands, and what to do. Both are "" if it asks for no HTTP authentication.
func (a *Answerer) Explain(origin string, header http.Header) (cause, hint string) {
	schemes := schemesOf(header)
	if len(schemes) == 0 {
		return "", ""
	}
	i := slices.IndexFunc(schemes, func(scheme string) bool {
		return slices.Contains([]string{"basic", "digest", "ntlm"}, strings.ToLower(scheme))
	})
	if i < 0 {
		return "it asks for " + strings.Join(schemes, " or ") + " authentication, which belay cannot answer",
			"belay answers Basic, Digest and NTLM. Use the site's sign-in page, if it has one, and belay login"
	}
	const store = "belay secret set %s --site %s --http-user %s"
	a.mu.Lock()
	defer a.mu.Unlock()
	if secret, refused := a.refusedBy[origin]; refused {
		return fmt.Sprintf("its %s authentication has refused the secret %s for the user %s", schemes[i],
				op.Quote(secret.Name), op.Quote(secret.HTTPUser)),
			"It is not tried here again, so that the account is not locked. The operator stores the right one with: " +
				fmt.Sprintf(store, secret.Name, origin, "USER")
	}
	return "it asks for " + schemes[i] + " authentication",
		"The operator stores the password with: " + fmt.Sprintf(store, "NAME", origin, "USER")
}

// schemesOf lists the schemes of a reply's challenges. One header may hold several.
func schemesOf(header http.Header) (schemes []string) {
	const most = 5
	quoted, scheme := regexp.MustCompile(`"(\\.|[^"\\])*"`), regexp.MustCompile(`^\s*([\w-]{1,24})(\s+[^=\s]|\s*$)`)
	challenges := quoted.ReplaceAllString(strings.Join(header["Www-Authenticate"], ","), `""`)
	for part := range strings.SplitSeq(challenges, ",") {
		if found := scheme.FindStringSubmatch(part); found != nil && len(schemes) < most {
			schemes = append(schemes, found[1])
		}
	}
	return schemes
}
