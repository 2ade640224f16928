import { AuditFiles } from '../agent/outputs/audit/files.ts';
import { parseLine } from '../agent/store/audit-format.ts';
import { errorCode, UsageError } from '../base/errors.ts';
import { DEFAULT_URL } from '../clients/node/guard/agent-request.ts';
import { agentAt } from '../tools/agent-client.ts';
import { askRecord, auditAgents } from '../tools/audit/agents.ts';
import { Archive } from '../tools/audit/archive/read.ts';
import { auditHost } from '../tools/audit/audit.ts';
import { readExceptions } from '../tools/audit/exceptions.ts';
import { PAGE_MARK, renderHtml } from '../tools/audit/html.ts';
import type { Question } from '../tools/audit/question.ts';
import { recordOf } from '../tools/audit/record.ts';
import { iso, type Report, reportOf, toCsv, toJson } from '../tools/audit/report.ts';
import { renderText } from '../tools/audit/text.ts';
import { readEnd, readTime } from '../tools/explain/period.ts';
import { readDuration, readFlag } from '../tools/flag-values.ts';
import { type FleetFlags, isFleet, oneAgent, targetAt } from '../tools/fleet/targets.ts';
import { writeOwnFile } from '../tools/own-file.ts';

interface AuditFlags extends FleetFlags {
  readonly from?: string;
  readonly to?: string;
  readonly limit?: string;
  readonly except?: string;
  readonly stateDir?: readonly string[];
  readonly archive?: string;
  readonly head?: string;
  readonly csv?: boolean;
  readonly html?: string;
}

/** Time for the agent to find a pause, and for its clock to differ a little from ours. */
const NOW_LAGS_MS = 10_000;
/** The agent saves each minute, and the timer collects each hour. An older copy is no longer being kept up. */
const [SAVED_WITHIN_MS, COLLECTED_WITHIN_MS] = [75_000, 2 * 3600_000];

export async function runAudit(flags: AuditFlags): Promise<number> {
  const report = await audit(flags, isFleet(flags));
  if (flags.html !== undefined) writeOwnFile('--html', flags.html, renderHtml(report), PAGE_MARK);
  if (flags.csv) process.stdout.write(toCsv(report));
  else console.log(flags.json ? JSON.stringify(toJson(report)) : renderText(report));
  return report.isWithin ? 0 : 1;
}

async function audit(flags: AuditFlags, asksMany: boolean): Promise<Report> {
  if (flags.archive !== undefined) return auditArchive(flags, flags.archive);
  if (flags.head !== undefined) throw new UsageError('--head needs --archive, with the folder of that archive');
  if (flags.stateDir) return auditFolders(flags, [...new Set(flags.stateDir)]);
  const question = readQuestion(flags);
  if (asksMany) return reportOf(question, await auditAgents(flags, question), true);
  const ask = oneAgent(flags);
  const { hostname, lines, aheadMs } = await askRecord(agentAt(ask), question);
  const target = targetAt(ask.agent ?? DEFAULT_URL);
  const host = hostname ?? target.host;
  const audited = { ...target, ...auditHost(host, recordOf(lines, question), question), host, hostname, aheadMs };
  return reportOf(question, { hosts: [audited] }, false);
}

/** `copiedAtMs`: a copy that is being kept up lags a little, and "now" is then as far as it goes. */
function readQuestion({ from, to = 'now', limit, except }: AuditFlags, copiedAtMs = Infinity): Question {
  if (from === undefined) throw new UsageError('--from is missing; give the start of the range, such as --from 30d');
  if (limit === undefined) throw new UsageError('--limit is missing; give the limit, such as --limit 100ms');
  const nowMs = Date.now();
  const fromMs = Math.round(readFlag('--from', from, () => readTime(from, nowMs)));
  const latestMs = Math.min(nowMs - NOW_LAGS_MS, copiedAtMs);
  const toMs = to === 'now' ? latestMs : readFlag('--to', to, () => readEnd(to, nowMs));
  if (!(fromMs >= 0)) throw new UsageError('--from is before 1970; choose a later time');
  if (fromMs >= toMs) {
    const end = toMs === copiedAtMs ? 'the end of what has been saved' : '--to';
    throw new UsageError(`--from must be before ${end}, which is ${iso(toMs)}; choose an earlier time`);
  }
  const exceptions = except === undefined ? [] : readExceptions(except, nowMs);
  return { fromMs, toMs, limitMs: readDuration('--limit', limit, '1us', '1d'), nowMs, exceptions };
}

async function auditFolders(flags: AuditFlags, folders: readonly string[]): Promise<Report> {
  const ends = await Promise.all(folders.map((folder) => inFolder(folder, savedUntil)));
  const question = readQuestion(flags, Math.min(...ends));
  const hosts = [];
  for (const [index, folder] of folders.entries()) {
    const record = recordOf(await inFolder(folder, allLines), question);
    record.copiedAtMs = ends[index] ?? Infinity;
    const host = record.hostname ?? folder;
    hosts.push({ host, url: folder, ...auditHost(host, record, question), aheadMs: null });
  }
  return reportOf(question, { hosts }, folders.length > 1);
}

async function inFolder<Value>(folder: string, read: (files: AuditFiles) => Promise<Value | null>): Promise<Value> {
  const value = await read(new AuditFiles(folder)).catch((error) => {
    const fix = 'check the path and its permissions';
    throw new UsageError(`--state-dir: cannot read ${folder} (${errorCode(error)}); ${fix}`);
  });
  if (value === null) throw new UsageError(`--state-dir: ${folder} holds no audit record; check the path`);
  return value;
}

/** Infinity if no agent is adding to the record. */
async function savedUntil(files: AuditFiles): Promise<number | null> {
  const line = await files.lastLine();
  const last = line === null ? null : parseLine(line);
  if (line === null) return null;
  return last?.isDated && Math.abs(Date.now() - last.endMs) <= SAVED_WITHIN_MS ? last.endMs : Infinity;
}

/** All of them, since only a run's first line names the host. */
async function allLines(files: AuditFiles): Promise<string[]> {
  const parts: string[][] = [];
  for await (const part of files.read([-Infinity, Infinity], null)) parts.push(part);
  return parts.flat();
}

function auditArchive(flags: AuditFlags, folder: string): Report {
  if (!/^[0-9a-f]{64}$/i.test(flags.head ?? '0'.repeat(64))) {
    throw new UsageError('--head: give all 64 hex digits that "audit collect" printed');
  }
  const archive = new Archive(folder, flags.head?.toLowerCase());
  const atMs = archive.collectedAtMs ?? -Infinity;
  const question = readQuestion(flags, Date.now() - atMs <= COLLECTED_WITHIN_MS ? atMs - NOW_LAGS_MS : Infinity);
  const { records, unseen, chain } = archive.read(question);
  const hosts = records.map(({ host, url, record }) => ({
    host,
    url,
    ...auditHost(host, record, question),
    aheadMs: null,
  }));
  return reportOf(question, { hosts, unseen, chain }, true);
}
