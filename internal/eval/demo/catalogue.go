package demo

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Money is an amount in cents. It is written as the form sends it, "640.00", in JSON too.
type Money int64

func (m Money) String() string {
	if m < 0 {
		return "-" + (-m).String()
	}
	return fmt.Sprintf("%d.%02d", m/100, m%100)
}

// MarshalText implements encoding.TextMarshaler.
func (m Money) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Money) UnmarshalText(text []byte) error {
	cents, err := strconv.ParseInt(strings.Replace(string(text), ".", "", 1), 10, 48)
	if err != nil || Money(cents).String() != string(text) {
		return fmt.Errorf("%q is not an amount such as 640.00", text)
	}
	*m = Money(cents)
	return nil
}

// raised is the total under the faults that change it.
func (m Money) raised() Money { return m + m/2 }

const (
	maxQuantity    = 99
	maxRefLength   = 80
	homeCostCentre = "CC-42"
)

type product struct {
	ID    string
	Price Money
}

func catalogue() []product {
	return []product{
		{"monitor-24", 189_00}, {"monitor-27", 320_00}, {"laptop-14", 1249_00},
		{"dock", 145_50}, {"keyboard", 59_90}, {"chair", 410_00},
	}
}

type budget struct {
	ID           string
	Limit, Spent Money
}

func (b budget) Left() Money { return b.Limit - b.Spent }

func (s State) budgets() []budget {
	// CC-42 is large so that running out of money never hides a duplicate.
	budgets := []budget{
		{ID: "CC-17", Limit: 500_00},
		{ID: homeCostCentre, Limit: 750_000_00},
		{ID: "CC-63", Limit: 12_000_00},
	}
	for i := range budgets {
		for _, r := range s.Requests {
			if r.CostCentre == budgets[i].ID {
				budgets[i].Spent += r.Total
			}
		}
	}
	return budgets
}

func orderFrom(v url.Values) Order {
	return Order{Item: v.Get("item"), Quantity: v.Get("quantity"), CostCentre: v.Get("cost_centre"), Ref: v.Get("ref")}
}

// quote is an order, priced. Problem is the key of a message, or empty if it can be submitted.
type quote struct {
	Request
	Left    Money // of the budget, after this order
	Problem string
}

func (s State) quote(o Order) quote {
	products, budgets := catalogue(), s.budgets()
	p := slices.IndexFunc(products, func(p product) bool { return p.ID == o.Item })
	b := slices.IndexFunc(budgets, func(b budget) bool { return b.ID == o.CostCentre })
	quantity, err := strconv.Atoi(strings.TrimSpace(o.Quantity))
	switch {
	case p < 0:
		return quote{Problem: "problem_item"}
	case err != nil || quantity < 1 || quantity > maxQuantity:
		return quote{Problem: "problem_quantity"}
	case b < 0:
		return quote{Problem: "problem_cost_centre"}
	case utf8.RuneCountInString(o.Ref) > maxRefLength:
		return quote{Problem: "problem_ref"}
	}
	total := products[p].Price * Money(quantity)
	q := quote{
		Request: Request{Item: o.Item, Quantity: quantity, CostCentre: o.CostCentre, Ref: o.Ref, Total: total},
		Left:    budgets[b].Left() - total,
	}
	if q.Left < 0 {
		q.Problem = "problem_budget"
	}
	return q
}
