import { Intervals } from '../../../agent/outputs/audit/intervals.ts';
import { formatLine, parseLine } from '../../../agent/store/audit-format.ts';
import { auditHost } from '../../../tools/audit/audit.ts';
import { recordOf } from '../../../tools/audit/record.ts';
import { healthyHost } from '../../agent/verdict/simulated-host.ts';

export function auditLines(lines, asked) {
  const question = { limitMs: 100, nowMs: Infinity, exceptions: [], ...asked };
  return auditHost('web1', recordOf(lines, question), question);
}

/** A healthy simulated host, with the audit record that its agent keeps. */
export function recordedHost(options = {}) {
  const runs = new Map();
  const lines = () => [...runs.values()].flatMap(({ intervals, closed }) => [...closed, formatLine(intervals.open)]);
  let lastBoot = null;
  const onSpan = (span, runId) => {
    if (!runs.has(runId)) {
      const past = { hostname: 'web1', last: parseLine(lines().at(-1) ?? ''), lastBoot };
      runs.set(runId, { intervals: new Intervals(runId, past), closed: [] });
    }
    const { intervals, closed } = runs.get(runId);
    const ended = intervals.add(span);
    if (ended) closed.push(formatLine(ended));
  };
  const host = healthyHost({ ...options, onSpan });
  host.run('2s');
  const beganMs = Math.ceil(host.trueMs);
  const [reboot, stopAgent] = [host.reboot.bind(host), host.stopAgent.bind(host)];
  return Object.assign(host, {
    beganMs,
    lines,
    stopAgent: (how?) => host.engine && stopAgent(how),
    /** `hasJournal`: the next boot can read when this one ended. */
    reboot({ offMs = 0, hasJournal = false, ...how } = {}) {
      lastBoot = hasJournal ? { bootId: `boot${host.boots}`, monotonicMs: host.monotonicMs } : null;
      host.stopAgent();
      host.pass(offMs);
      reboot({ chrony: {}, ...how });
    },
    audit: ({ record = lines(), ...asked } = {}) =>
      auditLines(record, { fromMs: beganMs, toMs: Math.floor(host.trueMs - 2000), nowMs: host.trueMs, ...asked }),
  });
}
