// A report says no more than is proved, for the clock or against it.
import { expect, test } from 'vitest';
import { seamOf } from '../../../agent/outputs/audit/seam.ts';
import { formatLine, parseLine } from '../../../agent/store/audit-format.ts';
import { auditHost } from '../../../tools/audit/audit.ts';
import { recordOf } from '../../../tools/audit/record.ts';
import { reportOf } from '../../../tools/audit/report.ts';
import { renderText } from '../../../tools/audit/text.ts';
import { readDuration } from '../../../tools/flag-values.ts';
import { lastScrapeOf } from '../../../tools/fleet/history.ts';
import { recordedHost } from './recorded-host.ts';

const HOUR_MS = 3600_000;

test('a journal that stopped before the record did, as on a failed disk, does not show that the host was off', () => {
  const last = parseLine(recordedHost().lines().at(-1));
  const ranOnMs = (laterMs) => {
    const lastBoot = { bootId: last.boot, monotonicMs: last.upMs + laterMs };
    return seamOf({ hostname: 'web1', last, lastBoot }, { bootId: 'next', steadySince: null }, 0).ranOnMs;
  };
  expect([-5000, 5000].map(ranOnMs)).toEqual([null, 5000]);
});

test('a host that is restored from a snapshot was not off since then, if the archive has it running', () => {
  const host = recordedHost();
  const snapshotMs = Math.floor(host.trueMs);
  host.run('1m');
  host.reboot({ offMs: HOUR_MS, hasJournal: true });
  host.run('2m');
  const restored = host.lines().map((text) => {
    const line = parseLine(text);
    return line.seam?.kind === 'reboot' ? formatLine({ ...line, seam: { ...line.seam, afterMs: snapshotMs } }) : text;
  });
  expect([host.audit().result, host.audit({ record: restored }).result]).toEqual(['within', 'not_proved']);
});

test.for([
  ['ran on without its agent', (host) => host.startAgent(), 'not_proved'],
  ['was shut down', (host) => host.reboot(), 'apart'],
])('a host that %s while it was off the list for an hour', ([, comeBack, result]) => {
  const host = recordedHost();
  host.run('1m');
  const leftMs = host.trueMs;
  host.stopAgent();
  host.pass(HOUR_MS);
  comeBack(host);
  const stays = [
    { fromMs: 0, toMs: leftMs },
    { fromMs: host.trueMs + 30_000, toMs: Infinity },
  ];
  host.run('2m');
  const range = { fromMs: leftMs + 10_000, toMs: leftMs + HOUR_MS - 10_000 };
  const question = { ...range, limitMs: 100, nowMs: Infinity, exceptions: [] };
  expect(auditHost('web1', Object.assign(recordOf(host.lines(), question), { stays }), question).result).toBe(result);
});

test('a fault that is found after the range leaves it unproved, and does not accuse it', () => {
  const host = recordedHost();
  host.chronyd.silenceSources();
  host.run('2m');
  const toMs = Math.floor(host.trueMs - 30_000);
  host.step(29_000);
  host.run('10s');
  expect([host.audit({ toMs }).result, host.audit().result]).toEqual(['not_proved', 'exceeded']);
});

test('a host whose time is all counted apart is not called proved, and a window finds it without its port', () => {
  const [good, bad] = [recordedHost(), recordedHost()];
  bad.chronyd.silenceSources();
  bad.step(29_000);
  for (const host of [good, bad]) host.run('1m');
  const range = { fromMs: good.beganMs, toMs: good.beganMs + 50_000 };
  const exceptions = [{ ...range, hosts: ['db'], reason: 'broken' }];
  const question = { ...range, limitMs: 100, nowMs: Infinity, exceptions };
  const hosts = Object.entries({ 'web1:9724': good, 'db:9724': bad }).map(([host, { lines }]) => ({
    host,
    ...auditHost(host, recordOf(lines(), question), question),
  }));
  expect(renderText(reportOf(question, { hosts }, true))).toMatch(
    /^WITHIN +1 of 1 hosts .* UTC; 1 more had no time to judge\n.*\nweb1:9724 +WITHIN .*\ndb:9724 \(web1\) +ALL APART .* db +broken$/s,
  );
});

test("a dead host's last scrape proves 100 µs", async () => {
  const range = { fromMs: HOUR_MS, toMs: 2 * HOUR_MS };
  const query = async () => [{ metric: { limit: '0.0001' }, values: [[range.toMs / 1e3, '3600']] }];
  const scraped = await lastScrapeOf({ job: 'clockwarden', query }, 'web1', range);
  const resultFor = (limit) => {
    const question = {
      ...range,
      limitMs: readDuration('--limit', limit, '1us', '1d'),
      nowMs: Infinity,
      exceptions: [],
    };
    return auditHost('web1', Object.assign(recordOf([], question), { scraped: [scraped] }), question).result;
  };
  expect(['100us', '0.1ms', '0.0001s', '99us'].map(resultFor)).toEqual(['within', 'within', 'within', 'not_proved']);
});
