package daemon

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"belay/internal/op"
	"belay/internal/service/auth"
)

// Address is where a console is reached.
type Address struct {
	Port int
	// Served says that a server stands in front, which checks the host. Secure says that browsers reach it by TLS.
	Served, Secure bool
}

// visitor is whose rights a console's login has. The console keeps it, signed, as a grant.
// The home's own operator's is empty.
type visitor struct {
	Token     string `json:"token,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

func (v visitor) grant() string {
	data, _ := json.Marshal(v) // plain values always encode
	return hex.EncodeToString(data)
}

// ServeAt keeps every page from a server's port, and gives the console for it to serve.
// The webhook links to public, if it is set.
func (d *Daemon) ServeAt(port int, secure bool, public string) Console {
	d.ownPorts.Add(port)
	c, key := &d.console, sha256.Sum256([]byte("served console logins "+d.token))
	c.mu.Lock()
	defer c.mu.Unlock()
	at := Address{Port: port, Served: true, Secure: secure}
	c.served, c.public = d.options.Console(&Operator{d: d}, at, key[:]), public
	return c.served
}

// As is the console as the holder of a grant has it, for as long as their token lasts.
func (o *Operator) As(ctx context.Context, grant string) (*Operator, error) {
	if grant == "" {
		return &Operator{d: o.d, who: auth.Caller{Operator: true, AtConsole: true}}, nil
	}
	var v visitor
	data, err := hex.DecodeString(grant)
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	who := auth.Caller{Operator: true}
	if err == nil && v.Token != "" {
		who, err = o.d.tokens.HolderByID(ctx, v.Token)
	}
	if err != nil {
		return nil, err
	}
	who.AtConsole, who.Remote = true, true
	return &Operator{d: o.d, who: who, workspace: v.Workspace}, nil
}

// Identity is who is at the console.
type Identity struct {
	Name   string `json:"name,omitempty"` // empty for the home's own operator, as is Tenant
	Role   string `json:"role"`
	Tenant string `json:"tenant,omitempty"`
	Remote bool   `json:"remote"` // it has none of this machine's folders
}

// Identity says who o is.
func (o *Operator) Identity() Identity {
	return Identity{Name: o.who.Principal, Role: o.who.Role(), Tenant: o.who.Tenant, Remote: o.who.Remote}
}

// Reach refuses a tenant that is not o's.
func (o *Operator) Reach(tenant string) error { return o.who.CheckTenant(tenant) }

func (d *Daemon) consoleLink(_ context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	grant := ""
	if who.Remote || who.Token != "" { // such a login has none of this machine's folders
		grant, call = visitor{who.Token, call.Workspace}.grant(), op.Call{}
	}
	d.console.mu.Lock()
	origin, site := who.Origin, d.console.served
	d.console.mu.Unlock()
	if !who.Remote {
		var err error
		if origin, site, err = d.openConsole(&call); err != nil {
			return op.Result{}, err
		}
	}
	result := op.Result{Status: op.StatusOK, URL: origin + site.LoginPath(grant)}
	result.Say(result.URL, "Open it in your own browser. It works once, within five minutes")
	return result, nil
}

// consoleOrigin is where the webhook's links lead.
func (d *Daemon) consoleOrigin() (origin string, err error) {
	d.console.mu.Lock()
	origin = d.console.public
	d.console.mu.Unlock()
	if origin == "" {
		origin, _, err = d.openConsole(nil)
	}
	return origin, err
}
