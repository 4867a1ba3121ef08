package api

import (
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	throttleBurst     = 20              // bad tokens from one address before it is slowed
	throttleRecovery  = 6 * time.Second // the count drops by one this often
	throttleDelay     = time.Second
	throttleAddresses = 10_000 // then it starts afresh, so that it cannot be made to fill the memory
)

// throttle counts bad tokens by the peer's address. X-Forwarded-For is not used: a sender can forge it.
type throttle struct {
	mu        sync.Mutex
	byNetwork map[netip.Prefix]*rate.Limiter
}

// countBadToken notes a bad token, and reports whether there have been too many.
func (b *throttle) countBadToken(remote string, now time.Time) bool {
	peer, _ := netip.ParseAddrPort(remote)
	address := peer.Addr().Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64)) // an IPv6 host has a whole /64 to choose from

	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byNetwork[network] == nil {
		if b.byNetwork == nil || len(b.byNetwork) >= throttleAddresses {
			b.byNetwork = map[netip.Prefix]*rate.Limiter{}
		}
		b.byNetwork[network] = rate.NewLimiter(rate.Every(throttleRecovery), throttleBurst)
	}
	return !b.byNetwork[network].AllowN(now, 1)
}
