package policyfile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/rules/policy"
	"belay/internal/service/fleet"
	"belay/internal/state/store"
)

const (
	publishedFile   = "policy"
	publishedFormat = 1
)

// publication is a fleet's one policy, as the database holds it.
type publication struct {
	Format int `json:"format"`
	policyText
	From string `json:"from"` // the machine and the file
	// Given has the hash of what each home last published, so that a restart does not put an old file back.
	Given map[string]string `json:"given"`
}

// policyText is a policy file with all that it refers to.
type policyText struct {
	Source  []byte   `json:"source"`
	Roots   [][]byte `json:"roots,omitempty"` // the certificates of trust_ca, in DER
	PAC     []byte   `json:"pac,omitempty"`
	Problem string   `json:"problem,omitempty"` // why nothing may run under it
}

func (t policyText) hash() string {
	data, _ := json.Marshal(t) // plain values always encode
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// fleetPolicy publishes a home's policy file when it changes, and holds the process to whichever was published last.
type fleetPolicy struct {
	file   *File
	folder store.Folder
	member string // this home
	// follows is for a process that publishes only from a home that has published before.
	follows bool

	mu      sync.Mutex
	inSync  bool        // the fields below are those of the policy in force
	read    os.FileInfo // of the home's file; nil for none
	applied []byte      // the publication; nil for none
	problem error
	// lacking says that the problem lies in the vault, which may be mended with no new publication.
	lacking bool
}

func (p *fleetPolicy) refresh() error {
	// Nearly always nothing has changed, and calls must not queue behind the database to learn that.
	stored, err := p.fetch()
	p.mu.Lock()
	defer p.mu.Unlock()
	info := statPolicy(p.file.path)
	edited := !p.inSync || !sameFile(info, p.read)
	if !edited && err != nil {
		return err
	}
	if !edited && bytes.Equal(stored, p.applied) && (p.problem == nil || info == nil && !p.lacking) {
		return p.problem
	}
	var own policyText
	if err == nil && info != nil {
		own = readPolicyText(p.file.path)
		err = p.publish(own, stored)
	}
	if err == nil {
		stored, err = p.fetch()
	}
	p.inSync = err == nil
	if !p.inSync { // what has changed may be stricter
		return p.file.enforce(nil, Named{}, err)
	}
	var loaded *policy.Policy
	var named Named
	if stored == nil {
		loaded, named, err = Load(p.file.path)
	} else {
		published, _ := decodePublication(stored) // loadPublication reports it
		loaded, named, err = loadPublication(stored)
		if info != nil && own.hash() != published.hash() {
			slog.Warn("this home's policy file is not in force: the fleet's is", "file", p.file.path,
				"fleet", published.From)
		}
	}
	p.read, p.applied = info, stored
	p.problem = p.file.enforce(loaded, named, err)
	p.lacking = err == nil && p.problem != nil
	return p.problem
}

func (p *fleetPolicy) fetch() ([]byte, error) {
	stored, err := p.folder.Read(context.Background(), publishedFile)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return stored, err
}

func (p *fleetPolicy) publish(own policyText, stored []byte) error {
	isNews := func(to publication) bool {
		last, before := to.Given[p.member]
		return last != own.hash() && (before || !p.follows)
	}
	if current, err := decodePublication(stored); err == nil && !isNews(current) {
		return nil
	}
	return p.folder.Update(context.Background(), publishedFile, func(stored []byte) ([]byte, error) {
		next, err := decodePublication(stored)
		if err != nil || !isNews(next) {
			return stored, err
		}
		host, _ := os.Hostname() // it is only shown
		next.policyText = own
		next.From = host + ":" + p.file.path
		next.Given[p.member] = own.hash()
		return json.Marshal(next)
	})
}

func readPolicyText(path string) (text policyText) {
	source, err := readPolicy(path)
	var named Named
	if err == nil {
		_, named, err = parsePolicy(path, source)
	}
	text.Source, text.PAC = source, named.pacSource
	if err != nil {
		text.Problem = op.AsError(err).Message
	}
	for _, root := range named.Roots {
		text.Roots = append(text.Roots, root.Raw)
	}
	return text
}

func decodePublication(stored []byte) (publication, error) {
	p := publication{Format: publishedFormat, Given: map[string]string{}}
	if stored != nil && (json.Unmarshal(stored, &p) != nil || p.Format > publishedFormat || p.Given == nil) {
		return p, op.Failed(op.CodeNewerFormat, "the fleet's policy is damaged or of a newer format, and has been left as it is").
			WithHint("Upgrade belay")
	}
	return p, nil
}

func loadPublication(stored []byte) (*policy.Policy, Named, error) {
	p, err := decodePublication(stored)
	if err != nil {
		return nil, Named{}, err
	}
	if p.Problem != "" {
		return nil, Named{}, op.Invalid(op.CodeBadPolicy, "%s", p.Problem).
			WithHint("Nothing runs in the fleet until %s is mended", p.From)
	}
	roots, err := x509.ParseCertificates(bytes.Join(p.Roots, nil))
	if err != nil {
		return nil, Named{}, op.Invalid(op.CodeBadPolicy, "a certificate of trust_ca cannot be read: %v", err).
			WithHint("Mend %s", p.From)
	}
	loaded, err := policy.Parse(p.From, p.Source)
	if err != nil {
		return nil, Named{}, err
	}
	named, err := Named{Roots: roots, pacSource: p.PAC}.withPAC(p.From, loaded)
	return loaded, named, err
}

// CheckShared says which policy a fleet runs under, and changes nothing.
func CheckShared(ctx context.Context, dir home.Dir, url string) (string, error) {
	db, err := store.InspectPostgres(ctx, url)
	var stored []byte
	if err == nil {
		defer db.Close()
		stored, err = db.Folder(fleet.Folder).Read(ctx, publishedFile)
	}
	if errors.Is(err, store.ErrNotFound) {
		return "none has been published to the fleet", nil
	} else if err != nil {
		return "", err
	}
	published, _ := decodePublication(stored) // loadPublication reports it
	found := "the fleet runs under " + published.From
	if statPolicy(dir.Policy()) != nil && readPolicyText(dir.Policy()).hash() != published.hash() {
		found += ", from which " + dir.Policy() + " now differs"
	}
	_, _, err = loadPublication(stored)
	return found, err
}
