package httpapi

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"log/slog"
	"net/http"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/telemetry"
)

const (
	// keyTTL is how long an idempotency key is remembered.
	keyTTL = 24 * time.Hour
	// gracePeriod is how long a keyed call goes on with nobody waiting for it, in case its caller comes back.
	gracePeriod = 10 * time.Second
	maxKey      = 255
	// maxKept bounds an answer that is kept whole.
	maxKept    = 16 << 20
	sealFormat = 1
)

// sealer keeps a keyed call from whoever has only the database:
// its keys come from the caller's token, which is not stored.
type sealer struct{ token, key string }

func (s sealer) derive(purpose string, content []byte) []byte {
	mac := hmac.New(sha256.New, []byte(s.token))
	mac.Write([]byte(purpose + "\n" + s.key + "\n"))
	mac.Write(content)
	return mac.Sum(nil)
}

func (s sealer) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(s.derive("answer", nil)) // the key has a valid size
	sealing, _ := cipher.NewGCMWithRandomNonce(block)  // and the block is AES
	return sealing
}

func (s sealer) seal(a answer) string {
	plain := append(binary.BigEndian.AppendUint16(nil, uint16(a.Status)), a.Body...)
	return base64.StdEncoding.EncodeToString(s.cipher().Seal([]byte{sealFormat}, nil, plain, nil))
}

func (s sealer) open(sealed string) (a answer, ok bool) {
	data, err := base64.StdEncoding.DecodeString(sealed)
	if err != nil || len(data) == 0 || data[0] != sealFormat {
		return a, false
	}
	plain, err := s.cipher().Open(nil, nil, data[1:], nil)
	if err != nil {
		return a, false
	}
	return answer{int(binary.BigEndian.Uint16(plain)), plain[2:]}, true
}

// once carries out a call unless its key has been used, in which case it says what came of that.
func (s *server) once(
	w http.ResponseWriter, r request, key string, body []byte, carryOut func(context.Context) answer,
) answer {
	if key == "" || len(key) > maxKey {
		return failure(
			op.Invalid("bad_request", "%s must have 1 to %d characters", wire.KeyHeader, maxKey).
				WithHint("Use a new random one for each call"),
		)
	}
	seal := sealer{r.token, key}
	name := hex.EncodeToString(seal.derive("name", nil))
	digest := hex.EncodeToString(seal.derive("call "+r.URL.Path, body))
	wanted := make(chan struct{}, 1)
	if other, busy := s.underWay.LoadOrStore(name, pending{digest, wanted}); busy {
		return other.(pending).repeat(w, digest)
	}
	defer s.underWay.Delete(name)
	earlier, err := s.daemon.Store.ClaimCall(s.draining, name, digest)
	switch {
	case err != nil: // an earlier call may have had the key
		return failure(
			op.Unknown("idempotency_unavailable",
				"this request was not carried out, as its key cannot be looked up: %v", err).
				WithHint("Send it again with the same key"),
		)
	case earlier != nil && earlier.Digest != digest:
		return failure(errKeyReused())
	case earlier != nil:
		first, kept := seal.open(earlier.Answer)
		if !kept {
			return failure(
				op.Unknown("idempotency_cut_off", "the call with this key was cut off, or is under way on another server, so what it did is not known").
					WithHint("Do not repeat a write. Run belay status"),
			)
		}
		w.Header().Set("Idempotent-Replayed", "true")
		return first
	}
	ctx, cancel := context.WithCancel(telemetry.Within(s.draining, r.Context()))
	defer cancel()
	go cancelWhenUnwanted(ctx, cancel, r.Context().Done(), wanted)
	a := carryOut(ctx)
	kept := a
	if len(a.Body) > maxKept {
		kept = failure(
			op.Unknown("idempotency_too_large", "the call with this key was carried out, and its answer was too large to keep").
				WithHint("Do not repeat a write. Run belay status"),
		)
	}
	if err := s.daemon.Store.AnswerCall(context.WithoutCancel(ctx), name, seal.seal(kept)); err != nil {
		slog.Error("an answer was not kept for its idempotency key", "path", r.URL.Path, "error", err)
	}
	return a
}

// pending is a keyed call that this process is dealing with.
type pending struct {
	digest string
	wanted chan struct{}
}

func (p pending) repeat(w http.ResponseWriter, digest string) answer {
	if digest != p.digest {
		return failure(errKeyReused())
	}
	select {
	case p.wanted <- struct{}{}:
	default:
	}
	w.Header().Set("Retry-After", "1")
	return failure(
		op.Unknown("idempotency_in_flight", "the call with this key is still under way").
			WithHint("Send it again with the same key, for its answer"),
	)
}

func errKeyReused() error {
	return op.Invalid("idempotency_mismatch", "this %s has been used for another call", wire.KeyHeader).
		WithHint("Use a new one for each call")
}

func cancelWhenUnwanted(ctx context.Context, cancel func(), left, wanted <-chan struct{}) {
	var grace <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-left:
			left, grace = nil, time.After(gracePeriod)
		case <-wanted:
			if left == nil {
				grace = time.After(gracePeriod)
			}
		case <-grace:
			cancel()
		}
	}
}
