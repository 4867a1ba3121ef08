package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// jsonSender follows the Standard Webhooks specification. One goroutine uses it.
type jsonSender struct {
	endpoint
	key  []byte
	gone bool // the receiver has answered 410, which asks for no more messages
}

// signingKey gives nil unless the secret has the form and the length that the specification gives.
func signingKey(secret string) []byte {
	encoded, prefixed := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(key) < 24 || len(key) > 64 {
		return nil
	}
	return key
}

// These refuse the message itself. To try it for a day would only hold up the ones behind it.
var finalStatuses = []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

var errGone = fmt.Errorf("%w, and is sent nothing more until saltproof restarts", refusal{status: http.StatusGone})

func (s *jsonSender) send(ctx context.Context, what notice) error {
	if s.gone {
		return errGone
	}
	body, err := encode(jsonPayload(what))
	if err != nil {
		return err
	}
	// The timestamp is the attempt's, not the event's: receivers take an old one for a replay.
	id, timestamp := "msg_"+what.id, strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, s.key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	answer, err := s.post(ctx, http.Header{
		"Content-Type":      {"application/json"},
		"Webhook-Id":        {id},
		"Webhook-Timestamp": {timestamp},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}, body)
	if err != nil || answer.status/100 == 2 {
		return err
	}
	if answer.status == http.StatusGone {
		s.gone = true
		return errGone
	}
	return refusal{status: answer.status, retryAfter: answer.retryAfter, temporary: !slices.Contains(finalStatuses, answer.status)}
}
