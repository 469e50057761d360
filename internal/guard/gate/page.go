package gate

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/rules/policy/fields"
)

// readPageTimeout bounds reading a page, which hangs while it navigates.
const readPageTimeout = 2 * time.Second

// page is a tab's URL and key fields at one moment.
type page struct {
	tab     int
	url     string
	fields  []op.Field
	version string // "" if the page could not be read
}

func (g *Gate) pageOf(tab int, url string, keyFields []op.Field) page {
	keyFields = slices.DeleteFunc(slices.Clone(keyFields), isClock)
	parts := []string{url}
	for _, f := range keyFields {
		parts = append(parts, f.Name, f.Value)
	}
	return page{tab: tab, url: url, fields: keyFields, version: g.gates.digest(parts...)[:16]}
}

func (g *Gate) readPage(ctx context.Context, tab int) page {
	if g.config.ReadPage == nil || tab == 0 {
		return page{}
	}
	ctx, cancel := context.WithTimeout(ctx, readPageTimeout)
	defer cancel()
	if url, keyFields, ok := g.config.ReadPage(ctx, tab); ok {
		return g.pageOf(tab, url, keyFields)
	}
	return page{}
}

var clockValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\d:\d\d|\bago\b|\bjust now\b|\d\s*(s|secs?|seconds?|mins?|minutes?)\b`)
})

// isClock reports whether a field tells the time of the page's own housekeeping, as "Last saved 10:42:07" does.
// A time that is part of the business, such as that of a delivery, is not one.
func isClock(f op.Field) bool {
	const housekeeping = `saved autosaved autosave updated refreshed refresh synced sync checked clock now current
		server elapsed remaining left expires timeout timer countdown session`
	return clockValue().MatchString(f.Value) && hasWord(f.Name, housekeeping) && !isStake(f)
}

// isStake reports whether a field may say how much is at stake, or for whom.
func isStake(f op.Field) bool {
	const stakes = `total subtotal amount price sum cost quantity qty balance fee tax rate due pay charge discount
		recipient payee account iban to supplier customer`
	isCurrency := func(r rune) bool { return unicode.Is(unicode.Sc, r) }
	return hasWord(f.Name, stakes) || strings.ContainsFunc(f.Value, isCurrency) || decimalValue().MatchString(f.Value)
}

var decimalValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^\d.,:])\d+[.,]\d+($|\s)`) })

func hasWord(name, among string) bool {
	words := strings.Fields(among)
	return slices.ContainsFunc(fields.Words(name), func(word string) bool { return slices.Contains(words, word) })
}

// changedFields lists the fields of either page that the other does not show alike.
func changedFields(before, now page) (changed []op.Field) {
	for _, f := range slices.Concat(before.fields, now.fields) {
		if !slices.Contains(before.fields, f) || !slices.Contains(now.fields, f) {
			changed = append(changed, f)
		}
	}
	return changed
}

// outdatedBy reports whether the page is no longer the one that the approver was shown.
func (q question) outdatedBy(now page) bool {
	if now.version == "" || now.version == q.page.version || now.version == q.pageAtHold.version {
		return false
	}
	changed := changedFields(q.page, now)
	unexpected := slices.ContainsFunc(changed, func(f op.Field) bool {
		return isStake(f) || !slices.Contains(q.ticking, f.Name)
	})
	return (unexpected || len(changed) == 0 || now.url != q.page.url) && !faults.Off("page-version")
}
