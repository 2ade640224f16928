package clockwarden

import (
	"context"
	"fmt"
	"maps"
	"time"
)

// A gate is a lock in SQL, with no wall clock. Its holder raises the row's revision, and a contender that has seen one
// revision for a whole TTL may take it over.
type gate struct {
	row   object
	lease *lease
}

type gateWatch struct {
	state      string
	since      instant
	hasChanged bool
}

func (g *gate) take(ctx context.Context, c *call, owner object, lose context.CancelCauseFunc) error {
	if err := c.peek(ctx); err != nil {
		return err
	}
	revision, text, err := c.pool.read(ctx, "lock", c.Gate)
	if err != nil {
		return err
	}
	row, err := parseLock(revision, text)
	if err != nil {
		return err
	}
	if holder, seen := row["owner"], &c.gateWatch; holder != nil {
		if state := fmt.Sprint(revision, " ", holder); state != seen.state {
			*seen = gateWatch{state, c.uptime(), seen.state != ""}
		}
		if (c.uptime() - seen.since).Milliseconds() <= row.number("ttlMs") {
			// To give up before it has shown life would let a dead holder shut out every short wait.
			if !seen.hasChanged {
				return errWatching
			}
			return deferred(GateHeld, "the gate %q is held by %v", c.Gate, holder)
		}
	}
	row["token"], row["ttlMs"], row["takenAtMs"] = row.number("token")+1, c.GateTTL.Milliseconds(), c.wall().UnixMilli()
	row["owner"] = fmt.Sprint(owner["id"], ":", owner["host"], ":", owner["pid"])
	// Before the write, so that one whose answer is lost is released.
	g.row, g.lease = row, c.newLease(c.GateTTL*8/10, lose)
	if isTaken, err := c.pool.propose(ctx, "lock", c.Gate, revision, row.String()); err != nil {
		return err
	} else if !isTaken {
		return deferred(GateHeld, "a rival has just taken the gate %q", c.Gate)
	}
	g.lease.keep(ctx, c.GateTTL/3, func(ctx context.Context) (bool, error) { return c.pool.replaceLock(ctx, c.Gate, row, row) })
	return nil
}

// If this fails, the gate is free after its TTL.
func (g *gate) release(ctx context.Context, c *call) {
	if g.row == nil {
		return
	}
	released := make(chan struct{})
	go func() {
		defer close(released)
		g.lease.stop()
		free := maps.Clone(g.row)
		free["owner"] = nil
		c.pool.replaceLock(context.WithoutCancel(ctx), c.Gate, g.row, free)
	}()
	select {
	case <-released:
	case <-time.After(c.options.Timeout):
	}
}

func parseLock(revision int64, text string) (object, error) {
	if revision == 0 {
		return object{"version": 1}, nil
	}
	row, err := parseDocument(text)
	if _, hasOwner := row["owner"]; err == nil && (!hasOwner || !row.hasNumbers("token", "ttlMs") || row.number("ttlMs") < 0) {
		return nil, fmt.Errorf("%w: the gate is damaged", ErrUnreadable)
	}
	return row, err
}
