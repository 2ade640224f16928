package clockwarden

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	readingLasts = 5 * time.Second
	storeSettle  = 30 * time.Second
)

// A storeClock stands in for the agent: the database's clock is its witness, and the sentinel sees steps.
type storeClock struct {
	limit time.Duration

	mu                sync.Mutex
	sentinel          sentinel
	reading           time.Time
	readAt, heldUntil instant
	step              time.Duration
}

// refresh reads the store's time, unless a recent reading agrees.
func (s *storeClock) refresh(ctx context.Context, t table) error {
	s.mu.Lock()
	at, offset := s.offset()
	agrees := at-s.readAt < readingLasts && offset.Abs() <= s.limit
	s.mu.Unlock()
	if agrees {
		return nil
	}
	var nowMs int64
	if err := t.scan(ctx, "SELECT "+t.nowMs, &nowMs); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Dated at its answer, so that a slow one errs towards refusing a host that is ahead.
	s.readAt, _ = s.offset()
	s.reading = time.UnixMilli(nowMs)
	return nil
}

func (s *storeClock) check() Verdict {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch at, offset := s.offset(); {
	case offset.Abs() > s.limit:
		why := fmt.Sprintf("it is %+.1f s from the database's, and the limit is %v", offset.Seconds(), s.limit)
		return Verdict{State: StateUntrusted, Reasons: []Reason{{"witness_disagrees", why}}}
	case at < s.heldUntil:
		why := fmt.Sprintf("this process saw it step by %+.1f s", s.step.Seconds())
		return Verdict{State: StateSettling, Reasons: []Reason{{Message: why}}}
	}
	return Verdict{Safe: true, State: StateOK}
}

func (s *storeClock) offset() (instant, time.Duration) {
	at, wall, jumped := s.sentinel.read()
	if jumped != nil && jumped.step.Abs() > s.limit && !isLeapSecond(*jumped, wall.Add(-jumped.step)) {
		// From the last reading before the step, since nothing looks at the clock between two jobs.
		until := at - jumped.suspended - jumped.sinceLastReading + min(storeSettle+max(0, -jumped.step), longestHoldDown)
		s.step, s.heldUntil = jumped.step, max(s.heldUntil, until)
	}
	return at, wall.Sub(s.reading.Add(at - s.readAt))
}
