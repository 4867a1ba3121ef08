package runner

import (
	"context"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// The part of the store's model by which runs take turns.

func (p *process) Ahead(ctx context.Context, id string) (ahead string, err error) {
	err = p.callStore(ctx, "ahead", id, func(ours *simRow) error {
		if first := p.rows[0]; ours.run.Status.Finished() {
			return store.ErrLeaseLost
		} else if first != ours && !first.run.Status.Finished() && first.run.Request.Lock == ours.run.Request.Lock {
			ahead = first.run.ID
		}
		return nil
	})
	return ahead, err
}

func (p *process) Watch(id string) (<-chan struct{}, func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changed := make(chan struct{}, 1)
	for _, row := range p.rows {
		if row.run.ID == id {
			row.watchers = append(row.watchers, changed)
		}
	}
	return changed, func() {}
}

func (p *process) List(ctx context.Context, filter store.Filter) (runs []ci.Run, _ string, err error) {
	err = p.callStore(ctx, "list", "", func(*simRow) error {
		for _, row := range p.rows {
			if row.run.Status == filter.Status {
				runs = append(runs, ci.Run{ID: row.run.ID})
			}
		}
		return nil
	})
	return runs, "", err
}

func (p *process) Get(ctx context.Context, id string) (run ci.Run, err error) {
	err = p.callStore(ctx, "get", id, func(row *simRow) error {
		run = copyOf(row.run)
		return nil
	})
	return run, err
}
