package clockwarden

import (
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
func (s *storeClock) refresh(read func(nowMs *int64) error) error {
	s.mu.Lock()
	sentAt, offset := s.offset()
	agrees := sentAt-s.readAt < readingLasts && offset.Abs() <= s.limit
	s.mu.Unlock()
	for tries := 1; !agrees; tries++ {
		var nowMs int64
		if err := read(&nowMs); err != nil {
			return err
		}
		if s.keep(time.UnixMilli(nowMs), sentAt, tries == 2) {
			break
		}
	}
	return nil
}

// A reading is dated at its answer, so a stall looks like a host that is ahead. Such a reading gets a second try.
func (s *storeClock) keep(reading time.Time, sentAt instant, isLast bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, wall := s.now()
	if ahead := wall.Sub(reading); !isLast && s.limit < ahead && ahead <= s.limit+at-sentAt {
		return false
	}
	s.reading, s.readAt = reading, at
	return true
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
	at, wall := s.now()
	return at, wall.Sub(s.reading.Add(at - s.readAt))
}

func (s *storeClock) now() (instant, time.Time) {
	at, wall, jumped := s.sentinel.read()
	if jumped != nil && jumped.step.Abs() > s.limit && !isLeapSecond(*jumped, wall.Add(-jumped.step)) {
		// From the last reading before the step, since nothing looks at the clock between two jobs.
		until := at - jumped.suspended - jumped.sinceLastReading + min(storeSettle+max(0, -jumped.step), longestHoldDown)
		s.step, s.heldUntil = jumped.step, max(s.heldUntil, until)
	}
	return at, wall
}
