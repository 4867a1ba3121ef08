package mask

import (
	"slices"
	"sync"
	"sync/atomic"
)

// secretSet is a growing set of secrets, safe for concurrent use.
type secretSet struct {
	current atomic.Pointer[indexes] // replaced, never changed, so that masking takes no lock
	adding  sync.Mutex
	members map[string]bool
}

// indexes are searched one after the other.
type indexes []*index

func (all indexes) find(spans []span, text string) []span {
	for _, x := range all {
		spans = x.find(spans, text)
	}
	return spans
}

func (s *secretSet) indexes() indexes {
	if all := s.current.Load(); all != nil {
		return *all
	}
	return nil
}

// add rebuilds only the indexes that are about as small as what it adds, so that secrets which
// come one at a time do not cost a whole rebuild each. Each index is over twice the size of the next.
func (s *secretSet) add(secrets []string) {
	s.adding.Lock()
	defer s.adding.Unlock()
	if s.members == nil {
		s.members = map[string]bool{}
	}
	var added []string
	for _, secret := range secrets {
		if !s.members[secret] {
			s.members[secret], added = true, append(added, secret)
		}
	}
	if added == nil {
		return
	}
	all, latest := s.indexes(), newIndex(allForms(added))
	for n := len(all); n > 0 && len(all[n-1].forms) <= 2*len(latest.forms); n-- {
		all, latest = all[:n-1], newIndex(slices.Concat(all[n-1].forms, latest.forms))
	}
	s.current.Store(new(append(slices.Clip(all), latest)))
}
