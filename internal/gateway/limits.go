package gateway

import (
	"context"
	"net/http"
	"time"

	"patchbay/internal/execution"
	"patchbay/internal/fault"
	"patchbay/internal/runner"
	"patchbay/internal/store"
)

const (
	// defaultConcurrency ends a loop that hides its call chain. It is no more than an n8n
	// worker's own default, as a loop that has filled the worker would never reach a higher cap.
	defaultConcurrency = 10
	// Under the default cap a call waits for a slot, until none has come free for slotPatience.
	// A burst keeps freeing slots, and a loop does not.
	slotPatience, slotPoll = 8 * time.Second, 100 * time.Millisecond
	// upstreamPause is how long a workflow rests after a 429. n8n does not keep the service's Retry-After.
	upstreamPause = 30 * time.Second
)

type retryAfter struct {
	Ms int64 `json:"retryAfterMs"`
}

// admit records a new run within the limits, or finds the earlier one with its idempotency key.
func (g *Gateway) admit(ctx context.Context, t *Tool, until time.Time, prepare func() (*tracked, store.Admission, error)) (*tracked, *store.Run, error) {
	if t.Contract.Block.Concurrency > 0 { // an author's own limit is not waited for
		until = time.Time{}
	}
	var newest int64
	var movedAt time.Time
	for try := 0; ; try++ {
		run, admission, err := prepare() // again after a wait, so that the deadline and the start time are true
		if err != nil {
			return nil, nil, err
		}
		verdict, err := g.Store.AdmitRun(ctx, admission)
		if err != nil || verdict.Limit == "" {
			return run, verdict.Earlier, err
		}
		if verdict.NewestRun > newest {
			newest, movedAt = verdict.NewestRun, time.Now()
		}
		switch full := verdict.Limit == store.LimitConcurrency; {
		case full && try == 0:
			g.settle(ctx) // a slot may be held by a run that has ended unseen
		case !full || time.Now().After(until) || time.Since(movedAt) > slotPatience || !sleep(ctx, slotPoll*time.Duration(min(try, 5))):
			return nil, nil, refusal(t, admission, verdict)
		}
	}
}

func refusal(t *Tool, admission store.Admission, verdict store.Verdict) error {
	var err *fault.Error
	hint := "Nothing ran. Call again after retryAfterMs."
	switch verdict.Limit {
	case store.LimitPause:
		err = fault.New(RateLimited, "%s is paused, because a service that it calls answered 429", t.Name)
	case store.LimitRate:
		err = fault.New(RateLimited, "%s may start %d times in %v", t.Name, admission.Rate, admission.Window)
	default:
		err = fault.New(RateLimited, "%s has reached its concurrency limit of %d runs", t.Name, admission.Concurrency)
		hint, verdict.RetryAfter = "Nothing ran. Call again when one has ended. If the workflow calls itself, this has stopped the loop.", time.Second
	}
	return err.WithStatus(http.StatusTooManyRequests).WithHint("%s", hint).With(retryAfter{verdict.RetryAfter.Milliseconds()})
}

// pauseAfter lets a workflow rest if its run ended on a 429.
func (g *Gateway) pauseAfter(ctx context.Context, outcome *runner.Outcome) {
	if outcome.Diagnosis == nil || outcome.Diagnosis.Code != execution.UpstreamRateLimited {
		return
	}
	pause := upstreamPause
	if outcome.Record != nil && !outcome.Record.StoppedAt.IsZero() {
		pause -= max(0, time.Since(outcome.Record.StoppedAt))
	}
	if pause > 0 {
		logFailure("a pause was not stored", g.Store.PauseRuns(ctx, g.tenant, outcome.Handle.WorkflowID, pause))
	}
}
