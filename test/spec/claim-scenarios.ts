// Turns spec/claim-scenarios.yaml into what a client stores and is asked, and judges its answers.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parse } from 'yaml';

const [START_MS, HOUR_MS] = [Date.parse('2026-03-10T00:00:00Z'), 3600_000];
const toMs = (hours) => START_MS + hours * HOUR_MS;
const toHours = (ms) => (ms === null ? null : Math.round((ms - START_MS) / 1000) / 3600);

function ledgerOf({ entries = [], ledger: { through, missed, schedule, since } = {} }) {
  const attempts = entries.map(([slot, state, { retryAt, ...more } = {}], index) => ({
    slotMs: toMs(slot),
    state,
    token: index + 1,
    attempt: entries.slice(0, index + 1).filter(([other]) => other === slot).length,
    owner: { id: crypto.randomUUID(), host: 'web-1', pid: 1, pidSpace: null },
    startedAtMs: toMs(slot),
    durationMs: ['running', 'abandoned'].includes(state) ? null : 5,
    result: null,
    ...(retryAt && { retryAtMs: toMs(retryAt) }),
    ...more,
  }));
  const isLast = (entry) => attempts.findLast(({ slotMs }) => slotMs === entry.slotMs) === entry;
  return {
    version: 1,
    lastToken: attempts.length,
    claimedThroughMs: through === undefined ? null : toMs(through),
    entries: attempts.filter(isLast).sort((a, b) => a.slotMs - b.slotMs),
    superseded: attempts.filter((entry) => !isLast(entry)),
    ...(missed && { missed: missed.map(([from, to]) => ({ fromMs: toMs(from), toMs: toMs(to) })) }),
    ...(schedule && { schedule: { cron: schedule, zone: 'UTC', sinceMs: toMs(since) } }),
  };
}

/** `atMs` is on the client's monotonic clock, and `storeMs` on the store's. */
function looksOf(watched = [[3, 'beating']]) {
  let lastMs = 1_000_000;
  return watched
    .flatMap(([seconds, kind]) => Array(seconds).fill(kind))
    .flatMap((kind, second) => {
      const storeMs = 1_001_000 + second * 1000;
      if (kind === 'beating') lastMs = storeMs;
      return kind === 'down' ? [] : [{ atMs: second * 1000, storeMs, heartbeatMs: kind === 'none' ? null : lastMs }];
    });
}

/**
 * `input` is plain JSON. A client answers with `outcome`; with `slotMs`, of its claim or of the one in its way; and with
 * the `ledger` that it would store for a claim.
 */
export const CLAIM_SCENARIOS = Object.entries(
  parse(readFileSync(new URL('../../spec/claim-scenarios.yaml', import.meta.url), 'utf8')),
).map(([title, scenario]) => {
  const {
    slot,
    from = slot,
    since = slot,
    schedule,
    retry = false,
    transaction = false,
    keep = 200,
    attempts = 1,
    now = slot,
    maxLate,
  } = scenario.request;
  const window = schedule && { cron: schedule, zone: 'UTC', fromMs: toMs(from), sinceMs: toMs(since) };
  return {
    title,
    input: {
      ledger: ledgerOf(scenario),
      looks: looksOf(scenario.watched),
      request: {
        ...{ slotMs: toMs(slot), retry, transaction, keep, schedule: window ?? null },
        ...{ attempts, nowMs: toMs(now), maxLateMs: maxLate ? maxLate * HOUR_MS : null },
      },
    },
    judge({ outcome, slotMs, ledger }) {
      const hasSlot = outcome === 'claimed' || outcome === 'already_claimed';
      expect(hasSlot ? { [outcome]: toHours(slotMs ?? null) } : outcome).toEqual(scenario.outcome);
      if (scenario.after) expect(summaryOf(ledger, slotMs)).toMatchObject(scenario.after);
    },
  };
});

function summaryOf({ entries, claimedThroughMs, missed = [], dropped, schedule }, claimedMs) {
  const { token, attempt } = entries.find(({ slotMs }) => slotMs === claimedMs);
  return {
    ...{ token, attempt },
    slots: entries.map(({ slotMs }) => toHours(slotMs)),
    dead: entries.filter((entry) => 'lastHeartbeatMs' in entry).map(({ slotMs }) => toHours(slotMs)),
    through: toHours(claimedThroughMs),
    missed: missed.map((range) => [toHours(range.fromMs), toHours(range.toMs)]),
    dropped: dropped?.count ?? 0,
    since: toHours(schedule?.sinceMs ?? null),
  };
}
