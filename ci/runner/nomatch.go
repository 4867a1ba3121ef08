package runner

import (
	"maps"
	"sync"
	"time"
)

// noMatchLife bounds what a change of keys with no event, as under key_cache: sched, can hide.
const noMatchLife = 10 * time.Minute

// noMatches remembers the targets that matched nobody, until the master's minions may have changed.
// That spares a master one call for each job.
type noMatches struct {
	mu      sync.Mutex
	targets map[string]noMatch
}

type noMatch struct {
	at      time.Time
	changes uint64 // the client's count of MinionChanges before the master was asked
}

func (m noMatch) holds(changes uint64) bool {
	return m.changes == changes && time.Since(m.at) < noMatchLife
}

func (n *noMatches) has(target string, changes uint64) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.targets[target].holds(changes)
}

func (n *noMatches) add(target string, changes uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.targets, func(_ string, m noMatch) bool { return !m.holds(changes) })
	n.targets[target] = noMatch{time.Now(), changes}
}
