package runner

import (
	"maps"
	"sync"

	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
)

// maxExperiences bounds the memory. Whatever is forgotten, the next job of that work shows again.
const maxExperiences = 500

// experiences remembers the latest experience of each work, for as long as the process lives.
type experiences struct {
	mu     sync.Mutex
	byWork map[string]exchange.Experience
}

func (e *experiences) of(work string) exchange.Experience {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.byWork[work]
}

func (e *experiences) add(latest map[string]exchange.Experience) {
	if len(latest) == 0 {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byWork == nil || len(e.byWork) > maxExperiences {
		e.byWork = map[string]exchange.Experience{}
	}
	maps.Copy(e.byWork, latest)
}
