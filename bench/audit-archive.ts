// A quarter of 500 hosts, collected each hour, against the time that it takes to read and hash the same files.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Intervals } from '../agent/outputs/audit/intervals.ts';
import { formatLine, parseLine } from '../agent/store/audit-format.ts';
import { BEGAN_MS, DAY_MS, spanAt } from '../test/agent/outputs/audit/long-record.ts';
import { CLI } from '../test/rig/root.ts';
import { Draft } from '../tools/audit/archive/draft.ts';
import { HEADER, HOST, toLine } from '../tools/audit/archive/format.ts';

const [HOSTS, DAYS, ROUNDS, MOST_RATIO] = [500, 90, 3, 10];
const [HOUR_MS, SPAN_MS, WEEK_HOURS] = [3600_000, 900_000, 168];
/** Making 5 million lines takes far longer than reading them, so hosts share records. The reader cannot tell. */
const RECORDS = 10;
const READ_AND_HASH = `
  const [{ createHash }, fs, folder] = [require('node:crypto'), require('node:fs'), process.argv[1]];
  for (const name of fs.readdirSync(folder)) createHash('sha256').update(fs.readFileSync(folder + '/' + name)).digest();`;

/** The lines of each hour, from the agent's own code. Every host reboots at its own hour of the week. */
function recordNumber(number) {
  let [intervals, boots, spans, bootMs] = [null, 0, 0, 0];
  return (hour) => {
    const lines = [];
    if (hour === 0 || hour % WEEK_HOURS === number * 16) {
      if (intervals) lines.push(formatLine(intervals.open));
      const past = { hostname: 'web.example.com', last: parseLine(lines[0] ?? ''), lastBoot: null };
      [intervals, spans, bootMs] = [new Intervals(String(1e7 + ++boots), past), 0, BEGAN_MS + hour * HOUR_MS + 60_000];
    }
    for (let count = 0; count < HOUR_MS / SPAN_MS; count++, spans++) {
      const [from, to] = [Math.max(0, spans * SPAN_MS - 60_000), (spans + 1) * SPAN_MS - 60_000];
      const figures = { boundMs: 3 + Math.random() * 2, offsetMs: Math.round(Math.random() * 200 - 100) / 1e3 };
      const times = { from, to, since: from, confirmedAt: to - 100_000, upMs: to, unixLeadMs: bootMs };
      const ended = intervals.add(spanAt(spans, SPAN_MS, { ...figures, ...times, bootId: String(2e7 + boots) }));
      if (ended) lines.push(formatLine(ended));
    }
    return `${[...lines, formatLine(intervals.open)].join('\n')}\n`;
  };
}

async function writeArchive(folder) {
  const records = Array.from({ length: RECORDS }, (_, number) => recordNumber(number));
  const entries = Array.from({ length: HOSTS }, (_, number) => {
    const hostname = `web${number}.example.com`;
    return toLine(HOST, { host: `${hostname}:9724`, url: `http://${hostname}:9724`, hostname });
  });
  let previous = null;
  for (let hour = 0; hour < DAYS * 24 + 2; hour++) {
    const draft = new Draft(folder, hour + 1);
    draft.write(toLine(HEADER, { number: hour + 1, previous, atMs: BEGAN_MS + (hour + 1) * HOUR_MS, unseen: [] }));
    const lines = records.map((linesOf) => linesOf(hour));
    draft.write(entries.map((entry, number) => entry + lines[number % RECORDS]).join(''));
    previous = await draft.publish();
    draft.close();
  }
}

function seconds(...args) {
  const startMs = performance.now();
  execFileSync(process.execPath, args, { stdio: ['ignore', 'ignore', 'inherit'] });
  return (performance.now() - startMs) / 1e3;
}

export async function archive(rig) {
  const folder = rig.path('archive');
  mkdirSync(folder);
  await writeArchive(folder);
  const names = readdirSync(folder);
  const bytes = names.reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  const [from, to] = [0, DAYS].map((days) => new Date(BEGAN_MS + HOUR_MS + days * DAY_MS).toISOString());
  const audit = [CLI, 'audit', '--archive', folder, '--from', from, '--to', to, '--limit', '100ms'];
  const rounds = Array.from({ length: ROUNDS }, () => [seconds('-e', READ_AND_HASH, folder), seconds(...audit)]);
  const spread = (pick) => rounds.map(pick).sort((a, b) => a - b);
  const show = ([least, median, most]) => `${median.toFixed(1)} (${least.toFixed(1)} to ${most.toFixed(1)})`;
  const ratios = spread(([plain, judged]) => judged / plain);
  return [
    {
      cells: [`An archive of ${HOSTS} hosts and ${DAYS} days`, `${names.length} files, ${Math.round(bytes / 1e6)} MB`],
    },
    { cells: ['Seconds to read and hash it', show(spread(([plain]) => plain))] },
    { cells: ['Seconds to judge it', show(spread(([, judged]) => judged))] },
    { cells: [`Their ratio, which must be under ${MOST_RATIO}`, show(ratios)], isMet: ratios[1] < MOST_RATIO },
  ];
}
