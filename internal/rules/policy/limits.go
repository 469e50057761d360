package policy

import (
	"slices"
	"time"
)

// MaxSlots bounds the queued runs that one process carries out at once.
const MaxSlots = 60

// Limits bound the queued runs of a tenant or a site, across all workers. Zero means no bound.
type Limits struct {
	Concurrency int     `yaml:"concurrency"`
	PerMinute   float64 `yaml:"per_minute"` // runs begun
}

// Interval is the least time between the beginnings of two runs.
func (l Limits) Interval() time.Duration {
	if l.PerMinute == 0 {
		return 0
	}
	return time.Duration(min(float64(time.Minute)/l.PerMinute, float64(1000*time.Hour)))
}

// Quota is limits, and the name of what shares them.
type Quota struct {
	Name string
	Limits
}

// Quotas lists all that a tenant's run on a site counts against.
func (p *Policy) Quotas(tenant string, site Origin) []Quota {
	own, _ := p.tenant(tenant)
	quotas := []Quota{{"tenant " + tenant, own.Limits}}
	add := func(prefix string, sites []Site) {
		for _, s := range sites {
			if s.Origin.Match(site) {
				quotas = append(quotas, Quota{prefix + "site " + s.Origin.String(), s.Limits})
			}
		}
	}
	add("tenant "+tenant+" ", own.Sites)
	add("", p.Sites)
	return slices.DeleteFunc(quotas, func(q Quota) bool { return q.Limits == Limits{} })
}
