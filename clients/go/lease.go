package clockwarden

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A lease is a heartbeat or a gate. It is trusted for a while from when its last good renewal was sent.
type lease struct {
	uptime  func() instant
	trusted time.Duration
	lose    context.CancelCauseFunc
	until   atomic.Int64
	stopped chan struct{}
	running sync.WaitGroup
}

// newLease comes before the first request is sent.
func (j *Jobs) newLease(trusted time.Duration, lose context.CancelCauseFunc) *lease {
	l := &lease{uptime: j.uptime, trusted: trusted, lose: lose, stopped: make(chan struct{})}
	l.until.Store(int64(j.uptime() + trusted))
	return l
}

// keep renews until stop, even once the lease is lost or ctx has ended: the work may still be going on.
func (l *lease) keep(ctx context.Context, every time.Duration, renew func(context.Context) (isHeld bool, _ error)) {
	l.repeat(every, func() {
		sentAt := l.uptime()
		if isHeld, err := renew(context.WithoutCancel(ctx)); err == nil && !isHeld {
			l.until.Store(0)
		} else if err == nil && !l.isLost() {
			l.until.Store(int64(sentAt + l.trusted))
		}
	})
	// Apart from the renewals, which can hang. One timer for the whole time would not count a suspend.
	l.repeat(min(l.trusted/50, 250*time.Millisecond), func() { l.isLost() })
}

func (l *lease) repeat(every time.Duration, act func()) {
	l.running.Add(1)
	go func() {
		defer l.running.Done()
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for {
			select {
			case <-l.stopped:
				return
			case <-ticker.C:
				act()
			}
		}
	}()
}

// isLost tells the work too.
func (l *lease) isLost() bool {
	if l == nil || l.uptime() < instant(l.until.Load()) {
		return false
	}
	l.lose(ErrLeaseLost)
	return true
}

// stop waits for a renewal that is on its way, which could otherwise land after the end.
func (l *lease) stop() {
	close(l.stopped)
	l.running.Wait()
}
