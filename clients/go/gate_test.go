package clockwarden

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func gatedHosts(t *testing.T) (h, other *host) {
	h = newHost(t)
	other = hostOf(t, h.request.Job+" other")
	h.request.Gate, other.request.Gate = h.request.Job, h.request.Job
	return h, other
}

func TestSQLJobsTakeTurnsAtAGateWhichAFailureReleases(t *testing.T) {
	h, other := gatedHosts(t)
	var inside, lastToken atomic.Int64
	done := make(chan struct{})
	for _, each := range []*host{h, other} {
		go func() {
			defer func() { done <- struct{}{} }()
			for i := range 4 {
				each.request.Slot, each.request.Wait = slot.Add(time.Duration(i)*time.Hour), time.Minute
				each.expectOnce(func(_ context.Context, run Run) error {
					defer inside.Add(-1)
					expect(t, fmt.Sprint(inside.Add(1), run.GateToken-lastToken.Swap(run.GateToken)), "1 1")
					time.Sleep(30 * time.Millisecond)
					return errBoom
				}, ranAndFailed, errBoom)
			}
		}()
	}
	<-done
	<-done
	_, text := h.row("lock", h.request.Gate)
	expect(t, strings.Contains(text, `"owner":null`), true)
}

func TestSQLAGateIsTakenOnlyForAFreeSlotAndItsLossIsTold(t *testing.T) {
	h, other := gatedHosts(t)
	h.request.GateTTL = 9 * time.Second
	ctx, end := h.startWork()
	twin := h.rival()
	twin.request.Gate = h.request.Gate
	twin.expectOnce(h.noWork, Result{State: ClaimRunning}, nil)

	const taken = `{"version":1,"token":2,"owner":"another","ttlMs":30000,"takenAtMs":0}`
	must(0, h.pool.exec(background, updateRow, taken, "lock", h.request.Gate))
	<-ctx.Done()
	expect(t, context.Cause(ctx), ErrLeaseLost)
	end()
	_, text := h.row("lock", h.request.Gate)
	expect(t, text, taken)

	// Its holder is dead, and no wall clock says so.
	other.clocks.move(0, time.Hour)
	began := other.uptime()
	other.inject(func(query string, send func() error) error {
		if strings.HasPrefix(query, "SELECT revision") && other.uptime()-began < 30*time.Second {
			other.clocks.move(2*time.Second, 0)
		}
		return send()
	})
	other.expectOnce(func(_ context.Context, run Run) error {
		expect(t, fmt.Sprint(run.GateToken, other.uptime()-began > 30*time.Second), "3 true")
		return nil
	}, ran, nil)
}

func TestSQLAGateThatCannotBeRenewedIsLostBeforeItsTTL(t *testing.T) {
	h, _ := gatedHosts(t)
	ctx, end := h.startWork()
	h.inject(down)
	h.clocks.move(24*time.Second, 0)
	<-ctx.Done()
	expect(t, context.Cause(ctx), ErrLeaseLost)
	h.inject(nil)
	end()
}

func TestSQLADamagedGateLetsNobodyIn(t *testing.T) {
	h, _ := gatedHosts(t)
	for _, text := range []string{"", `{"version":1,"token":1,"ttlMs":1}`, `{"version":2,"token":1,"ttlMs":1,"owner":null}`} {
		h.put("lock", h.request.Gate, text)
		h.expectOnce(h.noWork, Result{}, ErrUnreadable)
	}
}
