package store

import (
	"context"
	"sync"
)

// turns queues the goroutines of one process by lock name, first come first served, so that only the
// first of them polls the database.
type turns struct {
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	front   chan struct{} // full while someone has the turn
	members int
}

// take waits for the turn. The caller must call done once.
func (t *turns) take(ctx context.Context, name string) (done func(), err error) {
	q := t.join(name)
	select {
	case q.front <- struct{}{}:
		return func() { <-q.front; t.leave(name, q) }, nil
	case <-ctx.Done():
		t.leave(name, q)
		return nil, ctx.Err()
	}
}

func (t *turns) join(name string) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues == nil {
		t.queues = map[string]*queue{}
	}
	q := t.queues[name]
	if q == nil {
		q = &queue{front: make(chan struct{}, 1)}
		t.queues[name] = q
	}
	q.members++
	return q
}

func (t *turns) leave(name string, q *queue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if q.members--; q.members == 0 {
		delete(t.queues, name)
	}
}
