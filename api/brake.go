package api

import (
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	brakeBurst     = 20              // bad tokens from one address before it is slowed
	brakeRecovery  = 6 * time.Second // one is forgiven this often
	brakeDelay     = time.Second
	brakeAddresses = 10_000 // then it starts afresh, so that it cannot be made to fill the memory
)

// brake counts bad tokens by the peer's address. X-Forwarded-For is the sender's to invent.
type brake struct {
	mu        sync.Mutex
	byNetwork map[netip.Prefix]*rate.Limiter
}

// strike notes a bad token, and reports whether there have been too many.
func (b *brake) strike(remote string, now time.Time) bool {
	peer, _ := netip.ParseAddrPort(remote)
	address := peer.Addr().Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64)) // an IPv6 host has a whole /64 to choose from

	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byNetwork[network] == nil {
		if b.byNetwork == nil || len(b.byNetwork) >= brakeAddresses {
			b.byNetwork = map[netip.Prefix]*rate.Limiter{}
		}
		b.byNetwork[network] = rate.NewLimiter(rate.Every(brakeRecovery), brakeBurst)
	}
	return !b.byNetwork[network].AllowN(now, 1)
}
