package clockwarden

import (
	"fmt"
	"testing"
	"time"
)

func TestTheStoresClockStandsInForTheAgent(t *testing.T) {
	type move struct {
		pass, step time.Duration
		want       State
	}
	const s = time.Second
	for name, moves := range map[string][]move{
		"within the limit":        {{0, 900 * time.Millisecond, StateOK}, {0, 200 * time.Millisecond, StateUntrusted}},
		"a step that stays":       {{0, -30 * s, StateUntrusted}, {time.Hour, 0, StateUntrusted}},
		"a rollback that is back": {{0, -30 * s, StateUntrusted}, {0, 30 * s, StateSettling}, {59 * s, 0, StateSettling}, {s, 0, StateOK}},
		"a day":                   {{0, 86400 * s, StateUntrusted}, {0, -86400 * s, StateSettling}, {599 * s, 0, StateSettling}, {s, 0, StateOK}},
		"from the last reading":   {{0, -5 * s, StateUntrusted}, {time.Hour, 5 * s, StateOK}},
	} {
		clocks := &fakeClocks{wall: at}
		clock := &storeClock{limit: s, sentinel: newSentinel(clocks), reading: at}
		for i, each := range moves {
			clocks.move(each.pass, each.pass+each.step, 0)
			if got := clock.check(); got.State != each.want || got.Safe != (each.want == StateOK) {
				t.Errorf("%s, at move %d: %v", name, i, got)
			}
		}
	}
}

func TestSQLWithNoGuardAStepDuringTheClaimTakesItBack(t *testing.T) {
	h := newHost(t, func(o *JobsOptions) { o.Guard, o.MaxOffset = nil, time.Minute })
	h.atFirstWrite(func(send func() error) error { defer h.clocks.move(0, time.Hour); return send() })
	h.expectDeferral(ClockUnsafe, "from the database's")
	expect(t, fmt.Sprint(h.states(), h.ledger().fields["lastToken"]), "1")
	h.inject(down)
	h.expectDeferral(StoreUnavailable, "down")
}
