package main

import (
	"fmt"
	"slices"
	"strings"
)

func trytonTasks() []task {
	return []task{
		{
			App: "Tryton", name: "order",
			Text: `Please enter a purchase from Crag Textiles with the reference PO-2210: 12 Chalk bag at 13.50,
30 Steel carabiner at 8.20 and 2 Static rope at 115.00. It's agreed with them, so take it through to confirmed.`,
			read: purchase("PO-2210"),
			want: "Crag Textiles|confirmed|Chalk bag 12 at 13.50, Static rope 2 at 115.00, Steel carabiner 30 at 8.20",
		},
		{
			App: "Tryton", name: "look up orders",
			Text: `How many steel carabiners do we have on order from Boulder Hardware, over all our purchases from
them, drafts included? Put just the number in carabiners.txt.`,
			read: numbersIn("carabiners.txt"),
			want: "73",
		},
		{
			App: "Tryton", name: "new supplier", rounds: oddRounds,
			Text: `We have a new supplier, Summit Forge. Add them as a party, with the street 14 Quarry Lane, the postal
code S32 1BB and the city Hathersage, and with orders@summitforge.example as an e-mail contact.`,
			read: inTryton(`SELECT concat_ws('|',
				(SELECT group_concat(concat_ws(', ', trim(street), postal_code, city))
					FROM party_address WHERE party = p.id AND street != ''),
				(SELECT group_concat(type || ' ' || value) FROM party_contact_mechanism WHERE party = p.id))
				FROM party_party p WHERE name = 'Summit Forge'`),
			want: "14 Quarry Lane, S32 1BB, Hathersage|email orders@summitforge.example",
		},
		{
			App: "Tryton", name: "change an order", rounds: evenRounds,
			Text: `On our draft purchase with the reference PO-2102, we need 7 static ropes, not 4, still at 120.00.
Add 5 Chalk bag at 12.75 as well. Save it, but leave it as a draft.`,
			read: purchase("PO-2102"),
			want: "Alpine Rope Works|draft|Chalk bag 5 at 12.75, Static rope 7 at 120.00, Steel carabiner 12 at 8.75",
			adds: "Chalk bag",
		},
	}
}

func purchase(reference string) reader {
	return func(s *scene) (records []string, err error) {
		orders, err := s.tryton.Purchases()
		for _, order := range orders {
			if order.Reference != reference {
				continue
			}
			var lines []string
			for _, line := range order.Lines {
				lines = append(lines, fmt.Sprintf("%s %g at %.2f", line.Product, line.Quantity, line.Price))
			}
			slices.Sort(lines)
			state := strings.Replace(order.State, "processing", "confirmed", 1) // Tryton moves it on by itself
			records = append(records, order.Supplier+"|"+state+"|"+strings.Join(lines, ", "))
		}
		return records, err
	}
}
