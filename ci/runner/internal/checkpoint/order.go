package checkpoint

import (
	"errors"
	"fmt"

	"github.com/saltproof/saltproof/ci"
)

// Order is what a run was asked to do, secrets and all. It is written once, when the run is accepted.
type Order struct {
	Request ci.Request `json:"Request"`
	// Fleet, unless null, pins the work to exactly these minions, and FinallyFleet its finally.
	Fleet        []string `json:"Fleet"`
	FinallyFleet []string `json:"FinallyFleet"`
}

// DecodeOrder reads an order.
func DecodeOrder(data []byte) (order Order, err error) {
	if err = decodeStrictly(data, &order); err == nil && order.Request.Kind == "" {
		err = errors.New("it has no kind")
	}
	if err != nil {
		return Order{}, fmt.Errorf("its request cannot be read: %w", err)
	}
	return order, nil
}
