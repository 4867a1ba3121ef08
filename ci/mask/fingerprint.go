package mask

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
)

// fingerprintKey is random and never stored, so that nobody can test a guess at a hidden diff against a fingerprint.
type fingerprintKey []byte

// newFingerprintKey gives nil unless a request is a dry run: only plans are compared.
func newFingerprintKey(req ci.Request) fingerprintKey {
	dryRun := req.DryRun()
	for _, inner := range req.Around() {
		dryRun = dryRun || inner.DryRun()
	}
	if !dryRun {
		return nil
	}
	return fingerprintKey(rand.Text())
}

func (k fingerprintKey) hash(text string) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(text))
	return fmt.Sprintf("%.8x", mac.Sum(nil))
}

// fingerprinter marks the states of one result from which masking has taken something.
type fingerprinter struct {
	key    fingerprintKey
	minion string
	seen   map[[4]string]int
}

func (f *fingerprinter) mark(masked *ci.State, original ci.State) {
	if f.key == nil || !masked.Changed || masked.Fingerprint != "" ||
		masked.ID == original.ID && masked.Name == original.Name && masked.Comment == original.Comment && bytes.Equal(masked.Changes, original.Changes) {
		return
	}
	if f.seen == nil {
		f.seen = map[[4]string]int{}
	}
	// The count goes into the hash. Otherwise a minion could repeat a state, each time with another guess at
	// a hidden diff, and see which guess matches another minion's.
	name := [4]string{masked.SLS, masked.ID, masked.Function, masked.Name}
	f.seen[name]++
	// The name is compared where it is shown. A path that holds the minion's id must not make equal diffs differ.
	if shown := original.Name; shown != "" && shown == masked.Name {
		original.Name, original.Comment = "", strings.ReplaceAll(original.Comment, shown, "\x00")
	}
	hash := func(minion string) string {
		return f.key.hash(fmt.Sprint(f.seen[name], " ", statetext.Comparable(original, minion)))
	}
	masked.Fingerprint = f.key.hash("") + " " + hash("") + " " + hash(f.minion)
}
