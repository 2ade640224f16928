package clockwarden

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

const driftPpm = 100

// A judgement applies the rules of spec/guard.md, to the readings that read took last. It does no I/O.
type judgement struct {
	rules    Options
	sentinel sentinel
	at       instant
	wall     time.Time

	answer        *answer
	dated, lateAt instant
	failure       string

	jumps                                      int
	jumpedBy                                   time.Duration
	holdDown                                   Reason
	jumpedAt, heldFrom, heldUntil, replayUntil instant

	trusted, steady time.Time
	steadyAt        instant
}

func newJudgement(c clocks, rules Options) *judgement {
	j := &judgement{rules: rules, sentinel: newSentinel(c), failure: "the agent has not answered yet"}
	j.read()
	j.trusted, j.steadyAt = j.wall, j.at
	return j
}

func (j *judgement) read() (hasJumped bool) {
	var jumped *jump
	if j.at, j.wall, jumped = j.sentinel.read(); jumped != nil {
		j.note(*jumped)
	}
	return jumped != nil
}

func (j *judgement) hear(a *answer, dated, lateAt instant) {
	j.answer, j.dated, j.lateAt, j.failure = a, dated, lateAt, "the agent's answer is late"
	if dated > j.jumpedAt {
		j.jumpedBy = 0
	}
}

// verdict holds until the instant that it gives, if no answer and no jump comes.
func (j *judgement) verdict() (Verdict, instant) {
	safe, state, reasons, until := j.judge()
	epoch := "none"
	if j.answer != nil {
		epoch = j.answer.epoch
	}
	if j.jumps > 0 {
		epoch += "/" + strconv.Itoa(j.jumps)
	}
	return Verdict{Safe: safe || j.rules.ReportOnly, WouldRefuse: !safe, State: state, Reasons: reasons, Epoch: epoch}, until
}

func (j *judgement) judge() (safe bool, state State, reasons []Reason, until instant) {
	a, proceeds := j.answer, j.rules.ProceedWhenUnknown
	if j.at < j.heldUntil {
		return false, StateSettling, []Reason{j.holdDown}, j.heldUntil
	}
	silence := []Reason{{"agent_unreachable", j.failure}}
	// A safe answer from before a step spoke of another clock.
	if a == nil || (a.safe && j.dated < j.heldFrom) {
		return proceeds, StateUnknown, silence, never
	}
	if j.at < j.lateAt {
		return a.safe || (a.state == StateUnknown && proceeds), a.state, a.reasons, j.lateAt
	}
	if graceEnd := min(j.lateAt+j.rules.Grace, j.dated+a.holdoverRemaining); a.safe && j.at < graceEnd {
		return true, a.state, slices.Concat(a.reasons, silence), graceEnd
	}
	// Losing the agent does not make a clock good that it had called bad.
	badUntil := j.dated + a.retryAfter
	if slices.ContainsFunc(a.reasons, isWrongClock) {
		badUntil = never
	}
	if !a.safe && a.state != StateUnknown && j.at < badUntil {
		return false, StateUnknown, slices.Concat(silence, a.reasons), badUntil
	}
	return proceeds, StateUnknown, silence, never
}

// Only four codes end by waiting. Any other, a later agent's too, may be a wrong clock behind a hold-down.
func isWrongClock(r Reason) bool {
	return !slices.Contains([]string{"step_backward", "step_forward", "resumed", "override"}, r.Code)
}

func (j *judgement) interval() (Interval, bool) {
	if j.answer == nil || j.answer.errorBound < 0 || j.at >= j.lateAt+j.rules.Grace {
		return Interval{}, false
	}
	drift := float64(j.at-j.dated) * (driftPpm + math.Abs(j.answer.slewPpm)) / 1e6
	if drift+float64(j.jumpedBy) >= float64(longestSpan) {
		return Interval{}, false
	}
	doubt := roundUp(j.answer.errorBound + time.Duration(drift) + j.jumpedBy)
	wall := j.wall.Truncate(time.Millisecond)
	return Interval{wall.Add(-doubt), wall.Add(time.Millisecond + doubt)}, true
}

func roundUp(d time.Duration) time.Duration {
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}

func (j *judgement) steadyNow(wouldRefuse bool, floor time.Time) time.Time {
	elapsed := j.at - j.steadyAt
	carriedOn := later(j.trusted, j.steady).Add(elapsed)
	j.steadyAt, j.trusted = j.at, j.wall
	if wouldRefuse && carriedOn.Before(j.wall) {
		j.trusted = carriedOn
	}
	j.steady = later(later(j.steady.Add(elapsed-elapsed/10), j.trusted), floor)
	return j.steady.Truncate(time.Millisecond)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (j *judgement) note(jumped jump) {
	step := jumped.step
	j.jumps++
	j.jumpedAt, j.jumpedBy = j.at, min(j.jumpedBy+min(step.Abs()+jumped.suspended, longestSpan), longestSpan)
	if isLeapSecond(jumped, j.wall.Add(-step)) {
		return
	}
	j.replayUntil = j.at + max(0, min(max(j.replayUntil-j.at, 0), 4*longestSpan)-step)
	switch threshold := j.rules.StepThreshold - sizeNoise; {
	case step <= -threshold:
		j.holdDown = Reason{"step_backward", fmt.Sprintf("this process saw the clock step back %.1f s", -step.Seconds())}
	case step >= threshold:
		j.holdDown = Reason{"step_forward", fmt.Sprintf("this process saw the clock step forward %.1f s", step.Seconds())}
	case jumped.suspended >= threshold:
		seconds := jumped.suspended.Seconds()
		j.holdDown = Reason{"resumed", fmt.Sprintf("this process saw the host resume from %.1f s of suspend", seconds)}
	default:
		return
	}
	j.heldFrom, j.heldUntil = j.at, min(j.at+longestHoldDown, j.replayUntil+j.rules.Settle)
}

// One second, at the midnight that ends June or December in UTC. It hits every host at once, and must stop none.
func isLeapSecond(jumped jump, unstepped time.Time) bool {
	if jumped.suspended > 0 || (jumped.step.Abs()-time.Second).Abs() > 50*time.Millisecond {
		return false
	}
	// A deleted second is skipped at 23:59:59.
	year, month, _ := unstepped.Add(1100 * time.Millisecond).UTC().Date()
	midnight := time.Date(year, month-(month-1)%6, 1, 0, 0, 0, 0, time.UTC)
	return unstepped.Sub(midnight) <= jumped.sinceLastReading+2*time.Second
}
