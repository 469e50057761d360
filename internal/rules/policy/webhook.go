package policy

import (
	"net/url"

	"belay/internal/rules/yamlfile"
)

// Webhook is where approvals, handoffs and alerts are announced.
type Webhook struct {
	URL        string `yaml:"url"`
	Format     string `yaml:"format"`      // json or slack
	Secret     string `yaml:"secret"`      // the name of one in the default tenant's vault
	SecretFile string `yaml:"secret_file"` // relative to the policy file
}

// UnmarshalNode implements yamlfile.Unmarshaler.
func (w *Webhook) UnmarshalNode(n *yamlfile.Node) error {
	type plain Webhook
	if err := n.Decode((*plain)(w)); err != nil {
		return err
	}
	origin, err := ParseOrigin(w.URL)
	address, _ := url.Parse(w.URL)
	switch {
	case err != nil || address == nil || address.Scheme != "https" &&
		(address.Scheme != "http" || origin.Class() != Loopback):
		return n.Errorf("the webhook's url must be https, or http on loopback")
	case origin.Class().Forbidden():
		return n.Errorf("the webhook's url is a %s address, which is never reachable", origin.Class())
	case (w.Secret == "") == (w.SecretFile == ""):
		return n.Errorf("the webhook needs either secret or secret_file, to sign with")
	case n.Get("format") != nil:
		return oneOf(n.Get("format"), "format", &w.Format, "json", "slack")
	}
	return nil
}
