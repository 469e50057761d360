package logins

import (
	"testing"

	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/service/policyfile"
	"belay/internal/service/pool"
	"belay/internal/service/servicetest"
)

func TestLoginThatCannotBeSaved(t *testing.T) {
	logins := Logins{Policy: policyfile.New(""), Pool: &pool.Pool{Store: servicetest.OpenStore(t)}}
	for name, c := range map[string]struct {
		who  auth.Caller
		args op.Args
		want string
	}{
		"a window on a server":     {auth.Caller{Remote: true}, op.Args{"url": "http://127.0.0.1:1"}, "not_remote"},
		"longer than the policy":   {args: op.Args{"lifetime": "90000h"}, want: "bad_argument"},
		"another site, misspelt":   {args: op.Args{"also": []string{"api"}}, want: "bad_argument"},
		"neither a URL nor a page": {args: op.Args{}, want: "missing_argument"},
	} {
		c.args["account"] = "erp"
		_, err := logins.Save(t.Context(), c.who, op.Call{Tenant: "default", Session: "s", Args: c.args})
		if servicetest.CodeOf(err) != c.want {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}
