package clockwarden

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	deadAfter = 60 * time.Second
	// An owner cannot show life while the store is down, so no more than this counts between two looks.
	longestGap      = 3 * time.Second
	sameHeartbeatMs = 500
	// An owner of another release may send its first heartbeat 2 s after its claim, and safe clocks differ a little.
	justStartedMs = 5000
)

// A watch tells dead owners from live ones by their heartbeats. The store's clock may be wrong, so it only labels.
type watch map[string]sighting

type sighting struct {
	heartbeatMs int64
	at, silence time.Duration
	hasChanged  bool
}

// look labels the unfinished entries. Those of dead owners, and no others, then have lastHeartbeatMs.
func (w watch) look(l *ledger, heartbeats map[string]int64, storeMs int64, at instant, wall time.Time) {
	for _, entry := range filter(l.entries, object.isUnfinished) {
		heartbeatMs := heartbeats[entry.ownerID()]
		seen, isKnown := w[entry.ownerID()]
		if !isKnown || differs(heartbeatMs, seen.heartbeatMs) {
			seen = sighting{heartbeatMs, at, 0, isKnown}
		}
		seen.at, seen.silence = at, seen.silence+min(at-seen.at, longestGap)
		w[entry.ownerID()] = seen

		entry["state"] = string(ClaimAbandoned)
		if seen.silence >= deadAfter || hasExitedHere(entry.child("owner")) {
			entry["lastHeartbeatMs"] = seen.heartbeatMs
		} else if entry["lastHeartbeatMs"] == nil || seen.hasChanged || differs(seen.heartbeatMs, entry.number("lastHeartbeatMs")) {
			delete(entry, "lastHeartbeatMs")
			if (heartbeatMs != 0 && isWithin(deadAfter.Milliseconds(), heartbeatMs, storeMs)) ||
				(heartbeatMs == 0 && isWithin(justStartedMs, entry.number("startedAtMs"), wall.UnixMilli())) {
				entry["state"] = string(ClaimRunning)
			}
		}
	}
}

func (w watch) isBeating(entry object) bool {
	return w[entry.ownerID()].hasChanged && w[entry.ownerID()].silence < longestGap
}

func differs(heartbeatMs, lastMs int64) bool {
	return heartbeatMs != 0 && !isWithin(sameHeartbeatMs, heartbeatMs, lastMs)
}

func isWithin(limit, a, b int64) bool { return max(a-b, b-a) <= limit }

// pidSpace is nil where there is no /proc.
var pidSpace = sync.OnceValue(func() any {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, err := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || err != nil {
		return nil
	}
	return strings.TrimSpace(string(boot)) + " " + namespace
})

func newOwner() object {
	var id [16]byte
	if _, err := rand.Read(id[:]); err != nil {
		panic(err)
	}
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	host, _ := os.Hostname()
	uuid := fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	return object{"id": uuid, "host": host, "pid": int64(os.Getpid()), "pidSpace": pidSpace()}
}

// On its own host there is no need to wait for the heartbeat to lapse.
func hasExitedHere(owner object) bool {
	if owner.text("pidSpace") != pidSpace() {
		return false
	}
	process, err := os.FindProcess(int(owner.number("pid")))
	if err != nil {
		return false
	}
	defer process.Release()
	// Signal 0 only asks whether the process exists.
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
