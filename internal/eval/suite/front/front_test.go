package front

import (
	"net/http"
	"testing"
	"time"
)

func TestPaceSpacesRequestsAndSavesNoCredit(t *testing.T) {
	var p Pace
	start := time.Unix(1000, 0)
	for _, step := range [][2]int64{{0, 0}, {0, 500}, {100, 1000}, {9000, 9000}, {9000, 9500}} {
		got := p.reserve(start.Add(time.Duration(step[0])*time.Millisecond), 2).Sub(start)
		if got.Milliseconds() != step[1] {
			t.Errorf("a request at %d ms goes at %s", step[0], got)
		}
	}
}

func TestForbiddenAddressesAreNeverDialled(t *testing.T) {
	for address, may := range map[string]bool{
		"127.0.0.1:80":       true,
		"169.254.169.254:80": false,
		"[fe80::1%eth0]:80":  false,
		"0.0.0.0:80":         false,
	} {
		if err := mayDial(address); (err == nil) != may {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestTapeAnswersByTheWritesSoFar(t *testing.T) {
	tape := Tape{Exchanges: []Exchange{
		{
			"GET",
			"/list",
			0,
			Text(200, "none"),
		},
		{"POST", "/new", 0, Text(200, "made")},
		{"GET", "/list", 1, Text(200, "one")},
	}}
	for _, step := range [][3]string{
		{"GET", "/list", "none"}, {"GET", "/list", "none"}, {"POST", "/new", "made"}, {"GET", "/list", "one"},
		{"POST", "/new", ""},
	} {
		reply := tape.Play(t.Context(), &Request{Arrival: Arrival{Method: step[0]}, Target: step[1]})
		if string(reply.Body) != step[2] && (step[2] != "" || reply.Status != http.StatusGatewayTimeout) {
			t.Errorf("%v got %d %s", step, reply.Status, reply.Body)
		}
	}
}
