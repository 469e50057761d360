package vault

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"hash"
	"net/url"
	"strconv"
	"strings"
	"time"

	"belay/internal/op"
)

// minSeedBytes is the 80 bits of the shortest seeds that sites hand out.
const minSeedBytes = 10

// totp makes the codes of RFC 6238.
type totp struct {
	seed   string
	key    []byte
	hash   func() hash.Hash
	digits int
	period int
}

func isOTPAuth(value string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(value)), "otpauth://")
}

func parseTOTP(value string) (*totp, error) {
	bad := func(why string) error {
		return op.Invalid("bad_totp", "the one-time code's %s", why).
			WithHint("Give the base32 seed or the otpauth://totp/ URI that the site shows")
	}
	query := url.Values{"secret": {value}}
	if isOTPAuth(value) {
		u, err := url.Parse(strings.TrimSpace(value))
		if err != nil || !strings.EqualFold(u.Host, "totp") {
			return nil, bad("URI is not of the form otpauth://totp/")
		}
		query = u.Query()
	}
	groups := strings.Fields(strings.ReplaceAll(query.Get("secret"), "-", " "))
	t := &totp{seed: strings.TrimRight(strings.ToUpper(strings.Join(groups, "")), "=")}
	var err error
	t.key, err = base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(t.seed)
	if err != nil || len(t.key) < minSeedBytes {
		return nil, bad("seed is not 16 or more base32 characters")
	}
	t.digits, err = strconv.Atoi(cmp.Or(query.Get("digits"), "6"))
	if err != nil || t.digits < 6 || t.digits > 10 {
		return nil, bad("digits must be from 6 to 10")
	}
	t.period, err = strconv.Atoi(cmp.Or(query.Get("period"), "30"))
	if err != nil || t.period < 1 {
		return nil, bad("period must be a number of seconds")
	}
	switch strings.ToUpper(query.Get("algorithm")) {
	case "", "SHA1":
		t.hash = sha1.New
	case "SHA256":
		t.hash = sha256.New
	case "SHA512":
		t.hash = sha512.New
	default:
		return nil, bad("algorithm must be SHA1, SHA256 or SHA512")
	}
	return t, nil
}

func (t *totp) code(now time.Time) string {
	mac := hmac.New(t.hash, t.key)
	mac.Write(binary.BigEndian.AppendUint64(nil, uint64(now.Unix()/int64(t.period))))
	sum := mac.Sum(nil)
	number := binary.BigEndian.Uint32(sum[sum[len(sum)-1]&0x0f:]) & 0x7fffffff
	return fmt.Sprintf("%010d", number)[10-t.digits:]
}
