package runner

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
)

// sealer encrypts what is stored of an unfinished run and cannot be masked.
type sealer struct {
	key  []byte
	aead cipher.AEAD
}

func newSealer(key []byte) (sealer, error) {
	if len(key) == 0 {
		return sealer{}, errors.New("no secret key: set SALTPROOF_SECRET_KEY")
	}
	s := sealer{key: key}
	block, err := aes.NewCipher(s.mac("seal", nil))
	if err == nil {
		s.aead, err = cipher.NewGCMWithRandomNonce(block)
	}
	return s, err
}

func (s sealer) mac(purpose string, data []byte) []byte {
	h := hmac.New(sha256.New, s.key)
	h.Write([]byte(purpose + "\x00"))
	h.Write(data)
	return h.Sum(nil)
}

// fingerprint is keyed, or a weak secret in the request could be guessed from it.
func (s sealer) fingerprint(value any) (string, error) {
	plain, err := json.Marshal(value)
	return hex.EncodeToString(s.mac("fingerprint", plain)), err
}

// seal binds the data to its run, so that it opens for no other.
func (s sealer) seal(runID string, plain []byte) []byte {
	return s.aead.Seal(nil, nil, plain, []byte(runID))
}

func (s sealer) unseal(runID string, sealed []byte) ([]byte, error) {
	plain, err := s.aead.Open(nil, nil, sealed, []byte(runID))
	if err != nil {
		return nil, errors.New("it was stored under another SALTPROOF_SECRET_KEY, or is damaged")
	}
	return plain, nil
}

// unsealAndDecode unseals data, and decodes it.
func unsealAndDecode[T any](s sealer, runID string, sealed []byte, decode func([]byte) (T, error)) (value T, err error) {
	plain, err := s.unseal(runID, sealed)
	if err != nil {
		return value, err
	}
	return decode(plain)
}
