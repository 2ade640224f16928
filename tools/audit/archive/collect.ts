// Adds one file to the archive: who is in the fleet, who came or left, and what is new in each agent's record.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { isWhole } from '../../../agent/store/audit-format.ts';
import { errorCode, UsageError } from '../../../base/errors.ts';
import { makeFolder } from '../../../base/files.ts';
import { type Agent, askAll, type Unanswered } from '../../fleet/ask-all.ts';
import { historyOf, lastScrapeOf, type Range } from '../../fleet/history.ts';
import { type FleetFlags, prometheusOf, readTargets, type Target } from '../../fleet/targets.ts';
import { Draft } from './draft.ts';
import * as format from './format.ts';

/** As much as Prometheus keeps by default. */
const FIRST_LOOK_BACK_MS = 15 * 86_400_000;
const TRIES = 3;

export interface Collected {
  readonly file: string;
  readonly head: string;
  readonly hosts: number;
  readonly lines: number;
  /** Of the hosts that are still listed. */
  readonly unanswered: readonly Unanswered[];
  readonly problems: readonly string[];
}

interface Previous {
  readonly hash: string;
  readonly atMs: number;
  /** The hosts that it listed, each with the last line that the archive has. */
  readonly entries: ReadonlyMap<string, format.Entry>;
}

/** `now` reads this machine's clock. */
export async function collect(folder: string, flags: FleetFlags, now = Date.now): Promise<Collected> {
  try {
    await makeFolder(folder);
    for (let tries = 0; tries < TRIES; tries++) {
      const collected = await collectOnce(folder, flags, now());
      if (collected) return collected;
    }
  } catch (error) {
    if (!errorCode(error)) throw error;
    const fix = 'check its permissions, its free space, and that its file system has hard links';
    throw new UsageError(`--into: cannot write in ${folder} (${errorCode(error)}); ${fix}`);
  }
  throw new UsageError(`other collects keep adding to ${folder} first; run only one at a time`);
}

async function collectOnce(folder: string, flags: FleetFlags, atMs: number): Promise<Collected | null> {
  const { numbers, drafts, problems } = format.listArchive('--into', folder);
  if (numbers.length === 0 && problems.length > 0) {
    throw new UsageError(`--into: ${folder} holds other files, and no archive; name a new or an empty folder`);
  }
  const previous = readPrevious(folder, numbers, problems);
  const { entries, unseen, scrapedOf } = await takeCensus(flags, previous, atMs);
  const number = (numbers.at(-1) ?? 0) + 1;
  const draft = new Draft(folder, number);
  try {
    draft.write(format.toLine(format.HEADER, { number, previous: previous?.hash ?? null, atMs, unseen }));
    let lines = 0;
    const askable = entries.filter(({ url }) => url !== '');
    const asked = await askAll(askable, flags, async (agent, { last, ...entry }) => {
      const { hostname, news } = await askNews(agent, last, entry.leftMs !== undefined);
      const copies = news.map((line) => (isWhole(line) ? `${line}\n` : format.toLine(format.DAMAGED, line)));
      const kept = news.some(isWhole) ? {} : { last };
      draft.write(format.toLine(format.HOST, { ...entry, hostname, ...kept }) + copies.join(''));
      lines += news.length;
    });
    const neverAsked = entries.filter(({ url }) => url === '');
    for (const entry of [...asked.unanswered, ...neverAsked]) {
      draft.write(format.toLine(format.HOST, { ...entry, scraped: await scrapedOf(entry) }));
    }
    const head = await draft.publish();
    if (!head) return null;
    for (const beaten of drafts) if (beaten.number <= number) rmSync(join(folder, beaten.name), { force: true });
    const unanswered = asked.unanswered.flatMap(({ host, url, error, leftMs }) => (leftMs ? [] : { host, url, error }));
    return { file: format.fileName(number), head, hosts: asked.answered.length, lines, unanswered, problems };
  } finally {
    draft.close();
  }
}

/** The newest file that is whole. Damage must not stop the collecting, or more would be lost. */
function readPrevious(folder: string, numbers: readonly number[], problems: string[]): Previous | null {
  for (const number of numbers.toReversed()) {
    const file = format.readArchiveFile(folder, number);
    if (typeof file === 'string') {
      problems.push(file);
      continue;
    }
    const entries = new Map<string, format.Entry>();
    let entry: format.Entry | null = null;
    const takeEntry = (line: string) => {
      entry = format.parseEntry(line);
      if (entry && entry.leftMs === undefined) entries.set(entry.host, entry);
    };
    format.eachLine(file, takeEntry, (bytes, from, to) => {
      const line = bytes.toString('latin1', from, to);
      if (entry && !line.startsWith(format.DAMAGED)) entry.last = line;
    });
    return { hash: file.hash, atMs: file.header.atMs, entries };
  }
  return null;
}

/** Two targets can share an `instance`. The archive keeps their records apart, and gives neither the other's name later. */
function withOwnNames(targets: readonly Target[], known: Previous['entries'] = new Map()): Target[] {
  const owners = new Map<string, string>();
  for (const { host, url } of targets) if (!owners.has(host) || known.get(host)?.url === url) owners.set(host, url);
  return targets.map(({ host, url }) => {
    const longName = `${host} (${url})`;
    return { host: owners.get(host) === url && !known.has(longName) ? host : longName, url };
  });
}

async function takeCensus(flags: FleetFlags, previous: Previous | null, atMs: number) {
  const targets = (await readTargets(flags)).sort((a, b) => a.url.localeCompare(b.url));
  const listed = withOwnNames(targets, previous?.entries);
  const instances = new Set(targets.map(({ host }) => host));
  const prometheus = prometheusOf(flags);
  const sinceMs = Math.min(previous?.atMs ?? atMs - FIRST_LOOK_BACK_MS, atMs);
  const history = prometheus && (await historyOf(prometheus, { fromMs: sinceMs, toMs: atMs }));
  const stays = history?.stays ?? new Map<string, Range>();
  const isListed = new Set(listed.map(({ host }) => host));
  const gone: Target[] = [
    ...(previous?.entries.values() ?? []),
    // It came and went between two collects.
    ...[...stays].flatMap(([host, { toMs }]) =>
      toMs > sinceMs && !previous?.entries.has(host) && !instances.has(host) ? { host, url: '' } : [],
    ),
  ].filter(({ host }) => !isListed.has(host));

  const entries = [...listed, ...gone].map(({ host, url }): format.Entry => {
    const [before, stay] = [previous?.entries.get(host), stays.get(host)];
    // A host that the first collect is given by name must answer for all the time before it.
    const cameMs = before ? undefined : (stay?.fromMs ?? (previous ? atMs : 0));
    const leftMs = isListed.has(host) ? undefined : Math.min(stay?.toMs ?? atMs, atMs);
    return { host, url, cameMs, leftMs, last: before?.last };
  });
  const unseen = [...(history && !previous ? [{ fromMs: 0, toMs: sinceMs }] : []), ...(history?.unseen ?? [])];
  // The scrapes of a name that two hosts share may be those of the other.
  const isOwn = (name: string) => stays.has(name) && !entries.some(({ host }) => host.startsWith(`${name} (`));
  const scrapedOf = async ({ host, leftMs = atMs }: format.Entry) =>
    prometheus && isOwn(host) ? lastScrapeOf(prometheus, host, { fromMs: sinceMs, toMs: leftMs }) : undefined;
  return { entries, unseen, scrapedOf };
}

/** From the last line that the archive has, since that was still open. Dates only narrow the question: they can be wrong. */
async function askNews(agent: Agent, last: string | undefined, hasLeft: boolean) {
  const [, runId, index, start] = last?.split(' ', 4) ?? [];
  const isCopied = (line: string) => {
    const [, run, place] = line.split(' ', 3);
    return run === runId && Number(place) <= Number(index) && isWhole(line);
  };
  // The short question comes first, so that a host that is down is given up on in seconds.
  await agent.now();
  let answer = await agent.audit(last ? Math.max(0, Number(start)) : undefined);
  if (last && !answer.lines.some(isCopied)) answer = await agent.audit();
  const from = answer.lines.findLastIndex(isCopied);
  if (from < 0 && hasLeft) throw new UsageError('another host may have its address now');
  const hostname = typeof answer.hostname === 'string' ? answer.hostname : undefined;
  return { hostname, news: answer.lines.slice(Math.max(0, from)) };
}
