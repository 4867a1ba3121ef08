package api

import (
	"context"
	"sync"
)

// shared gives one value to all who use the same key at the same time. Its zero value is ready.
type shared[K comparable, V any] struct {
	mu    sync.Mutex
	byKey map[K]*share[V]
}

type share[V any] struct {
	value V
	users int
	stop  context.CancelFunc
}

// join gives the key's value, and calls start for it if nobody is using one. start must not block.
// Its ctx ends when the last user has left. After a call of withdraw, newcomers get a new value.
func (s *shared[K, V]) join(key K, start func(ctx context.Context, withdraw func()) V) (value V, leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.byKey[key]
	if entry == nil {
		if s.byKey == nil {
			s.byKey = map[K]*share[V]{}
		}
		ctx, stop := context.WithCancel(context.Background())
		entry = &share[V]{stop: stop}
		s.byKey[key] = entry
		entry.value = start(ctx, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.forget(key, entry)
		})
	}
	entry.users++
	return entry.value, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		entry.users--
		if entry.users == 0 {
			entry.stop()
			s.forget(key, entry)
		}
	}
}

func (s *shared[K, V]) forget(key K, entry *share[V]) {
	if s.byKey[key] == entry {
		delete(s.byKey, key)
	}
}
