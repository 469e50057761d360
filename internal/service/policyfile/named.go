package policyfile

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/guard/egress"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/service/pac"
	"belay/internal/state/vault"
)

// Named holds the contents of the files that a policy refers to.
type Named struct {
	Roots     []*x509.Certificate // of trust_ca
	pacSource []byte
	pac       *pac.Script // nil if it names none
}

func readNamed(path string, loaded *policy.Policy) (named Named, err error) {
	beside := func(name string) string {
		if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(filepath.Dir(path), name)
	}
	for _, name := range loaded.TrustCA {
		found := certificatesIn(beside(name))
		if len(found) == 0 {
			return named, op.Invalid(op.CodeBadPolicy, "%s: trust_ca names %s, which is not a readable PEM certificate",
				path, op.Quote(beside(name))).WithHint("Mend or remove that entry")
		}
		named.Roots = append(named.Roots, found...)
	}
	if loaded.PAC == "" {
		return named, nil
	}
	if strings.Contains(loaded.PAC, "://") {
		return named, op.Invalid(op.CodeBadPolicy, "%s: pac names an address, and belay reads only a file", path).
			WithHint("Download it, and name the copy")
	}
	if named.pacSource, err = os.ReadFile(beside(loaded.PAC)); err != nil {
		return named, badPAC(path, loaded, err)
	}
	return named.withPAC(path, loaded)
}

func (n Named) withPAC(path string, loaded *policy.Policy) (_ Named, err error) {
	if loaded.PAC != "" {
		if n.pac, err = pac.Load(strings.TrimPrefix(string(n.pacSource), "\ufeff")); err != nil {
			return n, badPAC(path, loaded, err)
		}
	}
	return n, nil
}

func badPAC(path string, loaded *policy.Policy, cause error) error {
	script := op.Quote(loaded.PAC)
	return op.Invalid(op.CodeBadPolicy, "%s: pac names %s, which cannot be used: %v", path, script, cause).
		WithHint("Mend or remove that entry")
}

func certificatesIn(path string) (certificates []*x509.Certificate) {
	data, _ := os.ReadFile(path) // an unreadable file has none
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// Upstream chooses proxies by the policy's PAC file, or by otherwise if it has none.
// A PAC file cannot hold credentials, so a proxy that otherwise also names gets them from there.
func (f *File) Upstream(otherwise egress.Upstream) egress.Upstream {
	return func(ctx context.Context, to egress.Destination) ([]*url.URL, error) {
		usual, err := otherwise(ctx, to)
		named := f.named.Load()
		if named == nil || named.pac == nil {
			return usual, err
		}
		chosen, err := named.pac.Proxies(to.Origin(), to.Host)
		chosen = slices.Clone(chosen)
		for i, proxy := range chosen {
			if proxy != nil && len(usual) > 0 && usual[0] != nil && usual[0].Host == proxy.Host {
				chosen[i] = &url.URL{Scheme: proxy.Scheme, Host: proxy.Host, User: usual[0].User}
			}
		}
		return chosen, err
	}
}

// CheckCertificates names a client_cert that no tenant could use. One under tenants is
// checked only when it is used, as a tenant must not be able to stop the others by removing it.
func CheckCertificates(loaded *policy.Policy, secrets *vault.Vault) error {
	for _, site := range loaded.Sites {
		if site.ClientCert == "" {
			continue
		}
		if err := checkCertificate(site, secrets); err != nil {
			why := op.AsError(err)
			return op.Invalid(op.CodeBadPolicy, "the policy's client_cert for %s cannot be used: %s", site.Origin,
				why.Message).WithHint("%s", why.Hint)
		}
	}
	return nil
}

func checkCertificate(site policy.Site, secrets *vault.Vault) error {
	tenants, err := secrets.Tenants()
	if err != nil {
		return err
	}
	problem := error(op.Failed("no_secret", "no secret named %s is stored for that site", op.Quote(site.ClientCert)).
		WithHint("%s", vault.HowToStoreCertificate(site.ClientCert, site.Origin.String())))
	matches := func(text string) bool {
		origin, err := policy.ParseOrigin(text)
		return err == nil && site.Origin.Match(origin)
	}
	for _, tenant := range tenants {
		secret, err := secrets.Secret(tenant, site.ClientCert)
		if op.HasCode(err, "no_secret") || err == nil && !slices.ContainsFunc(secret.Origins, matches) {
			continue
		}
		if err == nil {
			_, err = secret.Certificate()
		}
		if err == nil {
			return nil
		}
		problem = err
	}
	return problem
}
