package testbed

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The ERP's database and its administrator, whose password is Password.
const (
	TrytonDatabase = "erp"
	TrytonUser     = "admin"
)

//go:embed tryton_seed.py
var trytonSeed string

// Tryton is a running ERP with its purchase module and its web client. It has a company, a chart of accounts,
// and the suppliers and products that tryton_seed.py lists. It has no orders.
type Tryton struct {
	*server
	URL string // the origin, with no slash at its end
	DB  string // the SQLite file

	install string
}

// Purchase is an order as Tryton's database has it.
type Purchase struct {
	Reference, Supplier, State string
	Lines                      []PurchaseLine
}

// PurchaseLine is one product of an order.
type PurchaseLine struct {
	Product         string
	Quantity, Price float64
}

// StartTryton starts the ERP. The first start after an install takes minutes, as it makes the database.
func StartTryton(ctx context.Context) (*Tryton, error) { return StartTrytonOn(ctx, 0) }

// StartTrytonOn is StartTryton on a port of the caller's choice, or with 0 on a free one.
func StartTrytonOn(ctx context.Context, port int) (*Tryton, error) {
	install, err := installed("tryton")
	if err != nil {
		return nil, err
	}
	template, err := prepared(install, []byte(trytonSeed+Password), func(dir string) error {
		return prepareTryton(install, dir)
	})
	if err != nil {
		return nil, err
	}
	t, err := newTryton(install, template, port)
	if err != nil {
		return nil, err
	}
	if err := t.start(ctx, t.program("trytond", "-d", TrytonDatabase), t.answers("/")); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func newTryton(install, template string, port int) (*Tryton, error) {
	s, err := newServer("tryton", template)
	if err != nil {
		return nil, err
	}
	s.port.Number = cmp.Or(port, s.port.Number)
	settings := fmt.Sprintf("[database]\npath = %s\n[web]\nlisten = %s\nroot = %s\n",
		s.dir, s.addr(), filepath.Join(install, "usr/share/tryton-sao/www"))
	if err := s.write(map[string]string{"trytond.conf": settings}); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return &Tryton{server: s, URL: s.origin(), DB: s.path(TrytonDatabase + ".sqlite"), install: install}, nil
}

// python runs Debian's interpreter, which has the libraries that the unpacked Tryton needs.
func (t *Tryton) python(args ...string) *exec.Cmd {
	cmd := t.command("/usr/bin/python3", args...)
	cmd.Env = append(cmd.Env,
		"PYTHONPATH="+filepath.Join(t.install, "usr/lib/python3/dist-packages"),
		"TRYTOND_CONFIG="+t.path("trytond.conf"),
		"TRYTONPASSFILE="+t.path("password"),
		"DB_NAME="+TrytonDatabase,
	)
	return cmd
}

func (t *Tryton) program(name string, args ...string) *exec.Cmd {
	return t.python(append([]string{filepath.Join(t.install, "usr/bin", name)}, args...)...)
}

func prepareTryton(install, dir string) error {
	t, err := newTryton(install, "", 0)
	if err != nil {
		return err
	}
	defer t.Close()
	database := filepath.Base(t.DB)
	if err := t.write(map[string]string{database: "", "password": Password}); err != nil {
		return err
	}
	activate := t.program("trytond-admin", "-d", TrytonDatabase, "--email", "admin@example.com",
		"--activate-dependencies", "-u", "purchase")
	if err := runToEnd(activate); err != nil {
		return err
	}
	if err := t.Run(trytonSeed); err != nil {
		return err
	}
	content, err := os.ReadFile(t.DB)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, database), content, 0o644)
}

// Run runs a Python script that begins as tryton_seed.py does, to set the scene for a test.
func (t *Tryton) Run(script string) error {
	cmd := t.python("-")
	cmd.Stdin = strings.NewReader(script)
	return runToEnd(cmd)
}

// Purchases reads every order from the database, oldest first.
func (t *Tryton) Purchases() ([]Purchase, error) {
	type row struct {
		id int
		Purchase
	}
	rows, err := query(t.DB, func(r *row) []any { return []any{&r.id, &r.Reference, &r.Supplier, &r.State} },
		`SELECT o.id, coalesce(o.reference, ''), p.name, o.state
		FROM purchase_purchase o JOIN party_party p ON p.id = o.party ORDER BY o.id`)
	if err != nil {
		return nil, err
	}
	var purchases []Purchase
	for _, r := range rows {
		r.Lines, err = query(t.DB, func(l *PurchaseLine) []any { return []any{&l.Product, &l.Quantity, &l.Price} },
			`SELECT coalesce(t.name, ''), l.quantity, CAST(l.unit_price AS REAL) FROM purchase_line l
			LEFT JOIN product_product p ON p.id = l.product LEFT JOIN product_template t ON t.id = p.template
			WHERE l.purchase = ? ORDER BY l.id`, r.id)
		if err != nil {
			return nil, err
		}
		purchases = append(purchases, r.Purchase)
	}
	return purchases, nil
}
