package child

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Ports are drawn from below the range that kernels hand to outgoing
// connections, so that none is taken while its server is being restarted.
const firstPort, portCount = 20000, 12000

var handedOut sync.Map

// FreePort returns a loopback TCP port on which nothing listens, and never the
// same one twice.
func FreePort() (int, error) {
	for range 1000 {
		port := firstPort + rand.IntN(portCount)
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", Address(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("no free loopback port between 20000 and 32000")
}

// Address is the loopback address of a port.
func Address(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
