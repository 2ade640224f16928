import { Intervals } from '../../../agent/outputs/audit/intervals.ts';
import { formatLine } from '../../../agent/store/audit-format.ts';
import { auditHost } from '../../../tools/audit/audit.ts';
import { healthyHost } from '../../agent/verdict/simulated-host.ts';

/** A healthy simulated host, with the audit record that its agent keeps. */
export function recordedHost(options = {}) {
  const runs = new Map();
  const onSpan = (span, runId) => {
    if (!runs.has(runId)) runs.set(runId, { intervals: new Intervals(runId), closed: [] });
    const { intervals, closed } = runs.get(runId);
    const ended = intervals.add(span);
    if (ended) closed.push(formatLine(ended));
  };
  const host = healthyHost({ ...options, onSpan });
  host.run('2s');
  const lines = () => [...runs.values()].flatMap(({ intervals, closed }) => [...closed, formatLine(intervals.open)]);
  const beganMs = Math.ceil(host.trueMs);
  return Object.assign(host, {
    beganMs,
    lines,
    audit({ fromMs = beganMs, toMs = Math.floor(host.trueMs - 2000), limitMs = 100, record = lines() } = {}) {
      const runId = host.engine?.state.runId ?? null;
      return auditHost({ hostname: 'web1', runId, lines: record }, { fromMs, toMs, limitMs, nowMs: host.trueMs });
    },
  });
}
