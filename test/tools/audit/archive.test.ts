import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { formatLine, parseLine } from '../../../agent/store/audit-format.ts';
import { collect } from '../../../tools/audit/archive/collect.ts';
import { Archive } from '../../../tools/audit/archive/read.ts';
import { auditHost } from '../../../tools/audit/audit.ts';
import { reportOf } from '../../../tools/audit/report.ts';
import { renderText } from '../../../tools/audit/text.ts';
import { serve } from '../../rig/monitoring.ts';
import { CLI, ROOT } from '../../rig/root.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { recordedHost } from './recorded-host.ts';

const FIXTURE = join(ROOT, 'spec/fixtures/v1/audit-archive');
const expected = JSON.parse(fs.readFileSync(`${FIXTURE}.json`, 'utf8'));
const RANGE = { fromMs: Date.parse(expected.from), toMs: Date.parse(expected.to) };
const name = (number) => `0000000${number}.txt`;

function judge(folder, range, head?) {
  const question = { ...range, limitMs: 100, nowMs: Infinity, exceptions: [] };
  const { records, ...rest } = new Archive(folder, head).read(question);
  const hosts = records.map(({ record, ...target }) => ({ ...target, ...auditHost(target.host, record, question) }));
  return reportOf(question, { hosts, ...rest }, true);
}

function copyOfFixture(rig) {
  const folder = rig.path('archive');
  fs.cpSync(FIXTURE, folder, { recursive: true });
  const path = (number) => join(folder, name(number));
  const read = (number) => fs.readFileSync(path(number), 'latin1');
  const write = (number, text) => fs.writeFileSync(path(number), text, 'latin1');
  const seal = (number, text) => {
    const body = text.replace(/sha256 \w+\n$/, '');
    write(number, `${body}sha256 ${createHash('sha256').update(body).digest('hex')}\n`);
  };
  return { folder, path, read, write, seal, hashOf: (number) => read(number).slice(-65, -1) };
}

/** An agent whose record is whatever `lines` gives. */
const stubAgent = (rig, lines) =>
  serve(rig, async ({ url }, response) =>
    response.end(JSON.stringify({ hostname: 'web1', monotonicMs: 1, lines: url === '/now' ? [] : await lines() })),
  );

describe('the chain', () => {
  test('an archive of version 1 gives the answer that it gave then', async ({ rig }) => {
    const range = ['--from', expected.from, '--to', expected.to, '--limit', '100ms'];
    const { status, stdout } = await rig.cli(['audit', ...range, '--archive', FIXTURE, '--json']);
    expect([status, JSON.parse(stdout)]).toMatchObject([0, expected]);
  });

  const rewrite = ({ read, seal, hashOf }) => {
    for (const number of [2, 3, 4]) {
      seal(
        number,
        read(number)
          .replace('web1', 'web9')
          .replace(/"previous":"\w+"/, `"previous":"${hashOf(number - 1)}"`),
      );
    }
  };
  test.for([
    ['a changed file', ({ read, write }) => write(2, read(2).replace('chrony', 'chronY')), /00000002.txt was changed/],
    ['a changed last file', ({ read, write }) => write(4, read(4).replace('web1', 'web9')), /00000004.txt was changed/],
    [
      'a file that is changed and sealed again',
      ({ read, seal }) => seal(2, read(2).replace('web1', 'web9')),
      /00000003.txt does not follow 00000002.txt/,
    ],
    ['a cut file', ({ path }) => fs.truncateSync(path(3), 500), /00000003.txt was cut/],
    ['an emptied file', ({ write }) => write(3, ''), /00000003.txt was cut/],
    ['a file with more at its end', ({ path }) => fs.appendFileSync(path(4), '\n'), /00000004.txt was cut or changed/],
    ['a missing file', ({ path }) => fs.rmSync(path(2)), /00000002.txt is missing/],
    [
      'missing first files',
      ({ path }) => [1, 2].map((one) => fs.rmSync(path(one))),
      /00000001.txt to 00000002.txt are missing/,
    ],
    [
      'a folder in place of a file',
      ({ path }) => [fs.rmSync(path(2)), fs.mkdirSync(path(2))],
      /00000002.txt cannot be read/,
    ],
    [
      'swapped files',
      ({ read, write }) => [read(2), read(3)].map((text, index) => write(3 - index, text)),
      /00000002.txt is out of place: it was written as 00000003.txt/,
    ],
    ['a copied file', ({ read, write }) => write(5, read(4)), /00000005.txt is out of place/],
    ['an added file', ({ folder }) => fs.writeFileSync(join(folder, '2.txt'), ''), / 2.txt was added/],
    [
      'a file of a later release',
      ({ read, seal }) => seal(4, read(4).replace('archive 1', 'archive 2')),
      /00000004.txt is not of version 1/,
    ],
    [
      'an end that is cut off, by its head',
      ({ path }) => fs.rmSync(path(4)),
      /no file has the head/,
      expected.archive.head,
    ],
    ['a chain that is written anew, by its head', rewrite, /no file has the head/, expected.archive.head],
  ])('%s is named, and no host passes', ([, spoil, pattern, head], { rig }) => {
    const copy = copyOfFixture(rig);
    spoil(copy);
    const report = judge(copy.folder, RANGE, head);
    expect([report.isWithin, report.hosts.filter(({ result }) => result === 'within')]).toEqual([false, []]);
    expect(renderText(report)).toMatch(pattern);
  });

  test('with no head, an end that is cut off leaves its time unproved', ({ rig }) => {
    const { folder, path } = copyOfFixture(rig);
    fs.rmSync(path(4));
    expect(renderText(judge(folder, RANGE))).toMatch(
      /^NOT PROVED .*not yet saved or collected.*does not know which hosts/s,
    );
  });

  test('an earlier head vouches only for the files up to it, and the later ones are named', ({ rig }) => {
    const { folder, hashOf } = copyOfFixture(rig);
    const early = judge(folder, { ...RANGE, toMs: RANGE.fromMs + 60_000 }, hashOf(3));
    expect([early.isWithin, early.chain.later, judge(folder, RANGE, hashOf(3)).isWithin]).toEqual([
      true,
      [name(4)],
      false,
    ]);
  });
});

describe('collect', () => {
  test('two at once both get into the chain, and one that is killed leaves nothing that counts', async ({ rig }) => {
    const [lines, folder, waiting] = [recordedHost().lines(), rig.path('archive'), []];
    let isHeld = true;
    const agent = await stubAgent(rig, () => (isHeld ? new Promise((resolve) => waiting.push(resolve)) : lines));
    const start = () =>
      rig.start(process.execPath, [CLI, 'audit', 'collect', '--into', folder, '--agent', agent], { env: rig.env() });
    const killed = start();
    await until(() => waiting.length === 1);
    await killed.stop('SIGKILL');
    expect(fs.readdirSync(folder)).toEqual([expect.stringMatching(/\.tmp$/)]);

    const both = [1, 2].map(() => collect(folder, { agent: [agent] }));
    await until(() => waiting.length === 3);
    isHeld = false;
    for (const release of waiting) release(lines);
    const collected = await Promise.all(both);
    expect([collected.map(({ file }) => file).sort(), fs.readdirSync(folder).sort()]).toEqual([
      [name(1), name(2)],
      [name(1), name(2)],
    ]);
    for (const { head } of collected) expect(judge(folder, RANGE, head).chain.problems).toEqual([]);
  });

  test('it names damage and a silent host, goes on, and later copies what that host has kept', async ({ rig }) => {
    const [host, folder] = [recordedHost(), rig.path('archive')];
    let isSilent = false;
    const agent = await stubAgent(rig, () => (isSilent ? null : host.lines()));
    const collectAfter = (duration) => {
      host.run(duration);
      return collect(folder, { agent: [agent] }, () => Math.floor(host.trueMs));
    };
    await collectAfter('16m');
    isSilent = true;
    expect((await collectAfter('1m')).unanswered).toMatchObject([{ host: agent }]);
    isSilent = false;
    const { lines, head } = await collectAfter('1m');
    expect([
      lines,
      judge(folder, { fromMs: host.beganMs, toMs: Math.floor(host.trueMs - 1000) }, head).isWithin,
    ]).toEqual([1, true]);

    fs.chmodSync(join(folder, name(3)), 0o600);
    fs.truncateSync(join(folder, name(3)), 100);
    expect(await rig.cli(['audit', 'collect', '--into', folder, '--agent', agent])).toEqual({
      status: 1,
      stdout: expect.stringMatching(/^Wrote 00000004.txt, .*\nHead [0-9a-f]{64}\n$/),
      stderr: expect.stringMatching(/damaged: 00000003.txt was cut/),
    });
  });

  test('a host cannot take back what was copied, nor write entries of its own', async ({ rig }) => {
    const [host, folder] = [recordedHost(), rig.path('archive')];
    host.chronyd.silenceSources();
    host.run('2m');
    host.step(5000);
    host.run('1m');
    let lines = host.lines();
    const agent = await stubAgent(rig, () => lines);
    await collect(folder, { agent: [agent] });
    lines = [
      ...lines.map((line) => formatLine({ ...parseLine(line), boundMs: 1, leastMs: 0 })),
      'x\nhost {"host":"é","url":""}',
    ];
    await collect(folder, { agent: [agent] });
    const { hosts, chain } = judge(folder, { fromMs: host.beganMs, toMs: Math.floor(host.trueMs - 1000) });
    expect([hosts.map(({ result }) => result), chain.problems]).toEqual([['exceeded'], []]);
  });

  test.for([
    ['died', () => null],
    [
      'gave its address to another',
      (host) => host.lines().map((line) => formatLine({ ...parseLine(line), runId: 'other' })),
    ],
  ])('the last minute of a host that %s is not proved', async ([, linesOf], { rig }) => {
    const [host, folder] = [recordedHost(), rig.path('archive')];
    let isGone = false;
    const [goes, stays] = await Promise.all(
      [() => (isGone ? linesOf(host) : host.lines()), host.lines].map((lines) => stubAgent(rig, lines)),
    );
    await collect(folder, { agent: [goes, stays] }, () => Math.floor(host.trueMs));
    isGone = true;
    host.run('1m');
    await collect(folder, { agent: [stays] }, () => Math.floor(host.trueMs));
    const { hosts } = judge(folder, { fromMs: host.beganMs, toMs: Math.floor(host.trueMs - 1000) });
    expect(hosts).toMatchObject([
      { host: goes, result: 'not_proved' },
      { host: stays, result: 'within' },
    ]);
  });

  const ofAnother = (lines) => lines.map((line) => formatLine({ ...parseLine(line), runId: 'other' }));
  const resultsOf = (folder, range) => judge(folder, range).hosts.map(({ result }) => result);

  test('a host that takes over a listed address neither speaks for the one before, nor spoils its past', async ({
    rig,
  }) => {
    const [host, folder] = [recordedHost(), rig.path('archive')];
    let linesOf = (lines) => lines;
    const agent = await stubAgent(rig, () => linesOf(host.lines()));
    const collectAfter = (duration) => {
      host.run(duration);
      return collect(folder, { agent: [agent] }, () => Math.floor(host.trueMs));
    };
    await collectAfter('1m');
    const takenMs = Math.floor(host.trueMs);
    linesOf = ofAnother;
    await collectAfter('1m');
    expect(resultsOf(folder, { fromMs: takenMs + 5000, toMs: takenMs + 50_000 })).toEqual(['not_proved', 'within']);
    expect(resultsOf(folder, { fromMs: host.beganMs, toMs: takenMs - 1000 })).toEqual(['within', 'within']);
  });

  test('an address that is given out again, after its host has left, is no gap', async ({ rig }) => {
    const [host, folder] = [recordedHost(), rig.path('archive')];
    let lines = host.lines;
    const [reused, stays] = await Promise.all([stubAgent(rig, () => lines()), stubAgent(rig, host.lines)]);
    const collectAfter = (duration, ...agent) => {
      host.run(duration);
      return collect(folder, { agent }, () => Math.floor(host.trueMs));
    };
    await collectAfter('1m', reused, stays);
    await collectAfter('1m', stays);
    host.run('2m');
    const next = recordedHost({ start: new Date(host.trueMs).toISOString() });
    lines = () => ofAnother(next.lines());
    next.run('3m');
    await collectAfter('3m', reused, stays);
    const range = { fromMs: host.beganMs, toMs: Math.floor(host.trueMs - 5000) };
    expect(resultsOf(folder, range)).toEqual(['within', 'within', 'within']);
  });

  test('of two hosts with one name, each keeps its record, and the scrapes of one prove nothing of the other', async ({
    rig,
  }) => {
    const [host, folder] = [recordedHost(), rig.path('archive')];
    let dead = null;
    const twins = [];
    for (const place of [0, 1]) twins.push(await stubAgent(rig, () => (twins[place] === dead ? null : host.lines())));
    let listed = twins.toSorted((a, b) => a.localeCompare(b));
    const prometheus = await serve(rig, ({ url }, response) => {
      const labels = { job: 'clockwarden', instance: 'web' };
      const { pathname, searchParams } = new URL(url, 'http://prometheus');
      const [start, end] = ['start', 'end'].map((key) => Number(searchParams.get(key)));
      const steps = () => Array.from({ length: 721 }, (_, step) => [start + ((end - start) * step) / 720, '1']);
      const values = pathname.endsWith('range') ? steps() : [[host.trueMs / 1e3, '9999']];
      const activeTargets = listed.map((twin) => ({ scrapeUrl: `http://${twin}/metrics`, labels }));
      const result = [{ metric: { ...labels, limit: '0.1' }, values }];
      response.end(JSON.stringify({ data: { activeTargets, result } }));
    });
    const collectNow = () => collect(folder, { prometheus }, () => Math.floor(host.trueMs));
    await collectNow();
    [dead, ...listed] = listed;
    for (const _ of [1, 2]) {
      host.run('1m');
      await collectNow();
    }
    expect(judge(folder, { fromMs: host.beganMs, toMs: Math.floor(host.trueMs - 5000) }).hosts).toMatchObject([
      { host: 'web', url: `http://${dead}`, result: 'not_proved' },
      { host: `web (http://${listed[0]})`, result: 'within' },
    ]);
  });

  test('a host that gives a number for its name does not damage the archive', async ({ rig }) => {
    const folder = rig.path('archive');
    const agent = await serve(rig, (_, response) => response.end('{"hostname":7,"monotonicMs":1,"lines":[]}'));
    await collect(folder, { agent: [agent] });
    expect(judge(folder, RANGE).chain.problems).toEqual([]);
  });

  test.for([
    [['collect', '--into', 'FOLDER', '--agent', 'unix:FOLDER/none'], /holds other files, and no archive/],
    [['collect', '--into', 'FOLDER/notes.txt/a', '--agent', 'unix:FOLDER/none'], /--into: cannot write in .*ENOTDIR/],
    [
      ['collect', '--into', 'FOLDER/new', '--agent', 'unix:FOLDER/none', '--from', '1h'],
      /"audit collect" takes no --from/,
    ],
    [['--from', '1h', '--limit', '1s', '--archive', 'FOLDER'], /holds no archive/],
    [['--from', '1h', '--limit', '1s', '--archive', FIXTURE, '--head', 'abc'], /all 64 hex digits/],
  ])('%j is refused', async ([flags, pattern], { rig }) => {
    rig.file('notes.txt', 'mine');
    const result = await rig.cli(['audit', ...flags.map((flag) => flag.replace('FOLDER', rig.folder))]);
    expect(result).toEqual({ status: 2, stdout: '', stderr: expect.stringMatching(pattern) });
  });
});
