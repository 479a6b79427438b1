package gateway

import (
	"context"
	"time"

	"patchbay/internal/store"
)

const (
	// keepRuns is how long after its end a run can be read, and its idempotency key holds.
	keepRuns   = 7 * 24 * time.Hour
	pruneEvery = time.Hour
	// The sweeper looks often while something is unfinished, and else only for what a dead replica has left.
	busySweep, idleSweep = time.Second, 10 * time.Second
	// sweepLease covers one look at a run, or one try at its callback.
	sweepLease = 15 * time.Second
)

// sweepSoon starts the sweeper if need be, and has it look at once.
func (g *Gateway) sweepSoon() {
	g.sweeping.Do(func() { background(g.sweep) })
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// sweep attends to the runs that no process follows, and sends callbacks. After
// Close it goes on until nothing is unfinished: a tenant's key is kept nowhere else.
func (g *Gateway) sweep() {
	ctx := context.Background()
	for {
		pause := idleSweep
		unfinished, err := g.Store.HasUnfinishedRuns(ctx, g.tenant)
		if unfinished {
			pause = busySweep
			if g.attendToDue(ctx) == parallelReads {
				continue
			}
		} else if g.life.Err() != nil {
			return
		}
		logFailure("unfinished runs could not be read", err)
		select {
		case <-g.wake:
		case <-time.After(pause):
		}
	}
}

// settle brings the store up to date with the runs that no process follows, for a short while.
func (g *Gateway) settle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookGrace)
	defer cancel()
	for more := true; more && ctx.Err() == nil; {
		more = g.attendToDue(ctx) == parallelReads
	}
}

// attendToDue takes a few due runs, and returns how many.
func (g *Gateway) attendToDue(ctx context.Context) int {
	due, err := g.Store.ClaimDueRuns(ctx, g.tenant, sweepLease, parallelReads)
	logFailure("due runs could not be read", err)
	inParallel(due, func(i int) {
		if run := &due[i]; run.Status == store.RunPending {
			g.attend(ctx, g.track(run), waiting{grace: sweepLease})
		} else {
			background(func() { g.deliver(run) }) // a slow receiver must not hold up other runs
		}
	})
	return len(due)
}

// pruneSoon deletes old runs in the background, at most once in a while.
func (g *Gateway) pruneSoon() {
	now := time.Now().Unix()
	if last := g.prunedAt.Load(); now-last > int64(pruneEvery.Seconds()) && g.prunedAt.CompareAndSwap(last, now) {
		background(func() { logFailure("old runs were not deleted", g.Store.PruneRuns(context.Background(), keepRuns)) })
	}
}
