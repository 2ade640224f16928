package clockwarden

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

const emptyLedger = `{"version":1,"lastToken":0,"claimedThroughMs":null,"entries":[]}`

// A ledger is a job's claims, as spec/jobs-and-locks.md stores them.
type ledger struct {
	fields                      object
	entries, superseded, missed []object
}

func (o object) slotMs() int64      { return o.number("slotMs") }
func (o object) state() ClaimState  { return ClaimState(o.text("state")) }
func (o object) ownerID() string    { return o.child("owner").text("id") }
func (o object) isUnfinished() bool { return o["durationMs"] == nil }

func parseLedger(text string) (*ledger, error) {
	o, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	entries, hasEntries := o.list("entries", isEntry)
	superseded, hasSuperseded := o.list("superseded", isEntry)
	missed, hasMissed := o.list("missed", func(each object) bool { return each.hasNumbers("fromMs", "toMs") })
	through, hasThrough := o["claimedThroughMs"]
	if !hasEntries || !hasSuperseded || !hasMissed || !hasThrough || o["entries"] == nil || !o.hasNumbers("lastToken") ||
		(through != nil && !o.hasNumbers("claimedThroughMs")) ||
		(o["dropped"] != nil && !o.child("dropped").hasNumbers("count", "throughMs")) ||
		(o["schedule"] != nil && !o.child("schedule").hasNumbers("sinceMs")) {
		return nil, fmt.Errorf("%w: the claims are damaged; restore them, or move them away to begin again", ErrUnreadable)
	}
	return &ledger{o, entries, superseded, missed}, nil
}

func isEntry(o object) bool {
	return o.hasNumbers("slotMs", "startedAtMs") && o.ownerID() != "" &&
		min(o.number("token"), o.number("attempt"), o.child("owner").number("pid")) > 0 &&
		slices.Contains([]ClaimState{ClaimRunning, ClaimSucceeded, ClaimFailed, ClaimAbandoned}, o.state()) &&
		(o.isUnfinished() || o.hasNumbers("durationMs")) && (o["lastHeartbeatMs"] == nil || o.hasNumbers("lastHeartbeatMs"))
}

func (l *ledger) String() string {
	for name, list := range map[string][]object{"entries": l.entries, "superseded": l.superseded, "missed": l.missed} {
		if l.fields[name] = append([]object{}, list...); len(list) == 0 && name != "entries" {
			delete(l.fields, name)
		}
	}
	return l.fields.String()
}

func (l *ledger) attempts() []object { return slices.Concat(l.entries, l.superseded) }

func (l *ledger) entryAt(slotMs int64) object {
	return find(l.entries, func(each object) bool { return each.slotMs() == slotMs })
}

func (l *ledger) attemptOf(ownerID string) object {
	return find(l.attempts(), func(each object) bool { return each.ownerID() == ownerID })
}

// An attempt that was taken for dead can still succeed, and then the slot is done, whatever came of its retry.
func (l *ledger) hasSucceeded(slotMs int64) bool {
	return find(l.attempts(), func(each object) bool { return each.slotMs() == slotMs && each.state() == ClaimSucceeded }) != nil
}

func (l *ledger) isDropped(slotMs int64) bool {
	holds := func(each object) bool { return each.number("fromMs") <= slotMs && slotMs <= each.number("toMs") }
	return slotMs <= l.fields.number("claimedThroughMs") && l.entryAt(slotMs) == nil && find(l.missed, holds) == nil
}

func (l *ledger) unfinishedOwners() (ids []any) {
	for _, entry := range filter(l.entries, object.isUnfinished) {
		ids = append(ids, entry.ownerID())
	}
	return ids
}

// put adds an attempt, or replaces the one of the same owner.
func (l *ledger) put(attempt object) {
	l.replace(attempt, attempt)
	l.fields["lastToken"] = max(l.fields.number("lastToken"), attempt.number("token"))
	var parts []object
	for _, each := range l.missed {
		before, after := maps.Clone(each), maps.Clone(each)
		before["toMs"], after["fromMs"] = min(each.number("toMs"), attempt.slotMs()-1), max(each.number("fromMs"), attempt.slotMs()+1)
		parts = append(parts, before, after)
	}
	l.missed = filter(parts, func(each object) bool { return each.number("fromMs") <= each.number("toMs") })
}

// remove leaves the slot as it was before, even if pruning has passed it meanwhile.
func (l *ledger) remove(attempt object) {
	l.replace(attempt)
	if slotMs := attempt.slotMs(); attempt.number("attempt") == 1 && l.isDropped(slotMs) {
		l.missed = sortedBy("fromMs", append(l.missed, object{"fromMs": slotMs, "toMs": slotMs}))
	}
}

// The attempt with the highest token is its slot's entry.
func (l *ledger) replace(attempt object, by ...object) {
	isElsewhere := func(each object) bool { return each.slotMs() != attempt.slotMs() }
	rivals := filter(l.attempts(), func(each object) bool { return !isElsewhere(each) && each.ownerID() != attempt.ownerID() })
	earlier, last := splitNewest(sortedBy("token", slices.Concat(by, rivals)), 1)
	l.entries = sortedBy("slotMs", append(filter(l.entries, isElsewhere), last...))
	l.superseded = append(filter(l.superseded, isElsewhere), earlier...)
}

func find(list []object, fits func(object) bool) object {
	if at := slices.IndexFunc(list, fits); at >= 0 {
		return list[at]
	}
	return nil
}

func filter(list []object, fits func(object) bool) []object {
	return slices.DeleteFunc(slices.Clone(list), func(each object) bool { return !fits(each) })
}

func sortedBy(name string, list []object) []object {
	slices.SortStableFunc(list, func(a, b object) int { return cmp.Compare(a.number(name), b.number(name)) })
	return list
}
