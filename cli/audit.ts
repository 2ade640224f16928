import { setImmediate } from 'node:timers/promises';
import { AuditFiles } from '../agent/outputs/audit/files.ts';
import { errorCode, UsageError } from '../base/errors.ts';
import { DEFAULT_URL } from '../clients/node/guard/agent-request.ts';
import { type AuditLines, agentAt } from '../tools/agent-client.ts';
import { auditHost } from '../tools/audit/audit.ts';
import { PAGE_MARK, renderHtml } from '../tools/audit/html.ts';
import type { Question } from '../tools/audit/periods.ts';
import { type Report, reportOf, toCsv, toJson } from '../tools/audit/report.ts';
import { renderText } from '../tools/audit/text.ts';
import { readEnd, readTime } from '../tools/explain/period.ts';
import { readDuration, readFlag } from '../tools/flag-values.ts';
import { type Agent, askAll } from '../tools/fleet/ask-all.ts';
import { type FleetFlags, isFleet, oneAgent, readTargets, targetAt } from '../tools/fleet/targets.ts';
import { referenceOf } from '../tools/fleet/timeline.ts';
import { writeOwnFile } from '../tools/own-file.ts';

interface AuditFlags extends FleetFlags {
  readonly from: string;
  readonly to?: string;
  readonly limit: string;
  readonly stateDir?: string;
  readonly csv?: boolean;
  readonly html?: string;
}

/** Time for the agent to find a pause, and for its clock to differ a little from ours. */
const NOW_LAGS_MS = 10_000;

export async function runAudit(flags: AuditFlags): Promise<number> {
  const question = readQuestion(flags);
  const report = isFleet(flags) ? await auditFleet(flags, question) : await auditOne(flags, question);
  if (flags.html !== undefined) writeOwnFile('--html', flags.html, renderHtml(report), PAGE_MARK);
  if (flags.csv) process.stdout.write(toCsv(report));
  else console.log(flags.json ? JSON.stringify(toJson(report)) : renderText(report));
  return report.isWithin ? 0 : 1;
}

function readQuestion({ from, to = 'now', limit }: AuditFlags): Question {
  const nowMs = Date.now();
  const fromMs = Math.round(readFlag('--from', from, () => readTime(from, nowMs)));
  const end = new Date(to === 'now' ? nowMs - NOW_LAGS_MS : readFlag('--to', to, () => readEnd(to, nowMs)));
  if (!(fromMs >= 0)) throw new UsageError('--from is before 1970; choose a later time');
  if (fromMs >= end.getTime()) {
    throw new UsageError(`--from must be before --to, which is ${end.toISOString()}; choose an earlier time`);
  }
  return { fromMs, toMs: end.getTime(), limitMs: readDuration('--limit', limit, '0.001ms', '1d'), nowMs };
}

/** The short question comes first, so that a host that is down is given up on in seconds. */
async function askRecord(agent: Agent, { fromMs, toMs }: Question) {
  const now = await referenceOf(agent);
  return { ...(await agent.audit(fromMs, toMs)), aheadMs: now && now.wallMs - now.trueMs };
}

async function auditOne(flags: AuditFlags, question: Question): Promise<Report> {
  const { stateDir } = flags;
  const ask = oneAgent(flags);
  const record = await (stateDir === undefined ? askRecord(agentAt(ask), question) : readFolder(stateDir, question));
  const { host, url } = targetAt(stateDir ?? ask.agent ?? DEFAULT_URL);
  const audit = { ...auditHost(record, question), aheadMs: record.aheadMs, host: record.hostname ?? host, url };
  return reportOf(question, { answered: [audit], unanswered: [] }, false);
}

async function readFolder(folder: string, { fromMs, toMs }: Question): Promise<AuditLines & { aheadMs: null }> {
  const lines: string[] = [];
  try {
    const files = new AuditFiles(folder);
    if (await files.isEmpty()) throw new UsageError(`--state-dir: ${folder} holds no audit record; check the path`);
    for await (const part of files.read([fromMs, toMs], null)) lines.push(...part);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(
      `--state-dir: cannot read ${folder} (${errorCode(error)}); check the path and its permissions`,
    );
  }
  return { hostname: null, runId: null, lines, aheadMs: null };
}

async function auditFleet(flags: AuditFlags, question: Question): Promise<Report> {
  let turn: Promise<unknown> = Promise.resolve();
  const asked = await askAll(await readTargets(flags), flags, async (agent) => {
    const record = await askRecord(agent, question);
    // One in each turn of the event loop, or the work on long records would run the other requests out of time.
    turn = turn.then(() => setImmediate());
    await turn;
    return { ...auditHost(record, question), aheadMs: record.aheadMs };
  });
  return reportOf(question, asked, true);
}
