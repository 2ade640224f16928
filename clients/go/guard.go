// Package clockwarden says whether a program may trust this host's clock right now.
//
// A [Guard] follows the host's clockwarden agent, and watches the clock itself. [Jobs] runs each slot of a job once.
package clockwarden

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	tick           = 100 * time.Millisecond
	changesKept    = 16
	endOfYear9999s = 253_402_300_800
)

// ErrClosed is in the error of [Guard.UntilSafe] if the guard was closed.
var ErrClosed = errors.New("the guard is closed")

// Guard answers from memory. It is safe for concurrent use.
type Guard struct {
	lifetime context.Context
	close    context.CancelFunc

	mu         sync.Mutex
	judgement  *judgement
	verdict    Verdict
	holdsUntil instant
	refusals   uint64
	listeners  map[chan Verdict]struct{}
}

// Connect returns after the first attempt, even when the agent is down. It fails only for a bad option, or if ctx
// ends first. After that ctx has no effect: the guard runs until [Guard.Close].
func Connect(ctx context.Context, options Options) (*Guard, error) {
	f, err := newFollower(systemClocks{}, options)
	if err != nil {
		return nil, err
	}
	connected := make(chan struct{})
	go f.run(f.guard.lifetime, sync.OnceFunc(func() { close(connected) }))
	go f.guard.tick()
	select {
	case <-connected:
		return f.guard, nil
	case <-ctx.Done():
		f.guard.Close()
		return nil, context.Cause(ctx)
	}
}

func newFollower(c clocks, options Options) (follower, error) {
	options, err := options.withDefaults()
	if err != nil {
		return follower{}, err
	}
	agent, err := newAgent(options)
	return follower{newGuard(c, options), agent, options}, err
}

func newGuard(c clocks, rules Options) *Guard {
	g := &Guard{judgement: newJudgement(c, rules), listeners: map[chan Verdict]struct{}{}}
	g.lifetime, g.close = context.WithCancel(context.Background())
	g.judge()
	return g
}

// Check reads the clocks, so a step is refused at the very next call, whether or not the agent has seen it.
func (g *Guard) Check() Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refresh()
	if g.verdict.WouldRefuse {
		g.refusals++
	}
	return g.copyOfVerdict()
}

// Refusals counts the calls of Check and UntilSafe that found the clock unsafe, in report-only mode too.
func (g *Guard) Refusals() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refusals
}

// UntilSafe waits for a safe clock. If it gives up, it returns the last verdict, and an error that wraps the
// context's or [ErrClosed].
func (g *Guard) UntilSafe(ctx context.Context) (Verdict, error) {
	verdict := g.Check()
	if verdict.Safe {
		return verdict, nil
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	changes := g.Changes(waiting)
	for range changes {
		// The change itself may be out of date by now.
		if verdict = g.current(); verdict.Safe {
			return verdict, nil
		}
	}
	err := ctx.Err()
	if err == nil {
		err = ErrClosed
	}
	return verdict, fmt.Errorf("clockwarden: %v: %w", verdict, err)
}

// Changes gives the verdict as it is, and then each time that WouldRefuse, State or Epoch changes. A reader that
// falls behind loses the oldest. The channel is closed when ctx ends or the guard is closed.
func (g *Guard) Changes(ctx context.Context) <-chan Verdict {
	changes := make(chan Verdict, changesKept)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refresh()
	changes <- g.copyOfVerdict()
	g.listeners[changes] = struct{}{}

	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(g.lifetime, cancel)
	context.AfterFunc(ctx, func() {
		forget()
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.listeners, changes)
		close(changes)
	})
	return changes
}

// Now gives the bounds on true time, if any are known.
func (g *Guard) Now() (_ Interval, known bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refresh()
	return g.judgement.interval()
}

// SteadyNow gives a time that never goes back in this guard, and never stands still. It is a whole millisecond, with
// no monotonic reading, so it compares and subtracts the same after it has been stored.
func (g *Guard) SteadyNow() time.Time {
	return g.steadyNow(time.Time{})
}

// SteadyNowFrom is SteadyNow with a floor, which holds for later calls too. Give it the last time that you used
// before a restart. The zero Time is no floor.
func (g *Guard) SteadyNowFrom(floor time.Time) (time.Time, error) {
	if !floor.IsZero() && (floor.Unix() < 0 || floor.After(time.Unix(endOfYear9999s, 0))) {
		return time.Time{}, fmt.Errorf("clockwarden: the floor must be from 1970 to 9999, not in %d", floor.Year())
	}
	// Truncate drops a monotonic reading too.
	return g.steadyNow(floor.Add(time.Millisecond - 1).Truncate(time.Millisecond).Local()), nil
}

// Close stops asking the agent. After its grace, the guard is unknown.
func (g *Guard) Close() {
	g.close()
}

func (g *Guard) steadyNow(floor time.Time) time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refresh()
	return g.judgement.steadyNow(g.verdict.WouldRefuse, floor)
}

// Without it, an idle program would miss the end of a hold-down, and a step that is soon undone.
func (g *Guard) tick() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-g.lifetime.Done():
			return
		case <-ticker.C:
			g.instant()
		}
	}
}

func (g *Guard) current() Verdict {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refresh()
	return g.copyOfVerdict()
}

func (g *Guard) hasHeardAgent() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.judgement.answer != nil
}

func (g *Guard) instant() instant {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refresh()
	return g.judgement.at
}

func (g *Guard) hear(a *answer, dated, lateAt instant) {
	g.change(func() { g.judgement.hear(a, dated, lateAt) })
}

func (g *Guard) hearNothing(why string) {
	g.change(func() { g.judgement.failure = why })
}

func (g *Guard) change(apply func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	apply()
	g.judgement.read()
	g.judge()
}

// The methods below need g.mu.

func (g *Guard) refresh() {
	if g.judgement.read() || g.judgement.at >= g.holdsUntil {
		g.judge()
	}
}

func (g *Guard) judge() {
	last := g.verdict
	g.verdict, g.holdsUntil = g.judgement.verdict()
	if g.verdict.WouldRefuse == last.WouldRefuse && g.verdict.State == last.State && g.verdict.Epoch == last.Epoch {
		return
	}
	for listener := range g.listeners {
		if len(listener) == changesKept {
			select {
			case <-listener:
			default:
			}
		}
		listener <- g.copyOfVerdict()
	}
}

// Callers may sort or change their reasons.
func (g *Guard) copyOfVerdict() Verdict {
	verdict := g.verdict
	verdict.Reasons = slices.Clone(verdict.Reasons)
	return verdict
}
