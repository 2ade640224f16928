import { AuditFiles } from '../../../../agent/outputs/audit/files.ts';
import { Intervals } from '../../../../agent/outputs/audit/intervals.ts';
import { formatLine } from '../../../../agent/store/audit-format.ts';

export const DAY_MS = 86_400_000;
export const BEGAN_MS = Date.parse('2025-01-01T00:00:00Z');

export const NO_PAST = { hostname: 'web1', last: null, lastBoot: null };

/** A span of a healthy host. */
export const spanAt = (index, lengthMs, changes = {}) => ({
  ...{ from: index * lengthMs, to: (index + 1) * lengthMs, since: index * lengthMs },
  ...{ confirmedAt: (index + 1) * lengthMs - 100_000, blind: null, boundMs: 4.213, offsetMs: -0.021, state: 'ok' },
  ...{ evidence: 'chrony', source: '169.254.169.123', unixLeadMs: BEGAN_MS, leastMs: 0 },
  ...{ bootId: '5c1e77a0', upMs: (index + 1) * lengthMs, isStartUp: false, steadySince: null, ...changes },
});

/** Writes the record of a long run with the agent's own code, from a span for each 5 minutes. */
export async function writeRecord(folder, days, changesAt = (_index) => ({})) {
  const [files, intervals] = [new AuditFiles(folder), new Intervals('7f3a9c01', NO_PAST)];
  for (let index = 0; index < days * 288; index++) {
    const ended = intervals.add(spanAt(index, 300_000, changesAt(index)));
    if (ended) files.append(formatLine(ended));
    if (ended?.index % 100 === 99) await files.write(formatLine(intervals.open));
  }
  await files.write(formatLine(intervals.open));
}
