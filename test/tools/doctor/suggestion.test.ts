import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { readConfig } from '../../../agent/evidence/chrony/config/directives.ts';
import { Fault } from '../../../base/fault.ts';
import { readConfigFiles } from '../../../tools/doctor/config-files.ts';
import { diagnose } from '../../../tools/doctor/diagnose.ts';
import { DIRECTIVE_NAMES } from '../../../tools/doctor/grammar.ts';
import { describeDiagnosis } from '../../../tools/doctor/report.ts';
import { check, damaged } from '../../rig/fuzz.ts';
import { test } from '../../rig/test.ts';
import { chronydParses, configIn, diagnoseHost, hostWith, labels, SOUND } from './hosts.ts';

test('a risk is mended in the file where it stands, under a comment that says why', async ({ rig }) => {
  const extra = rig.file('conf.d/extra.conf', '# ours\nmaxslewrate 1000\n');
  const main = `confdir ${rig.folder}/conf.d\nserver 10.0.0.1  iburst\nmakestep 0.5 -1\n`;
  const { changedFiles, configFile } = await diagnoseHost(rig, {}, main);
  expect(changedFiles.map(({ file }) => file)).toEqual([configFile, extra]);
  expect(changedFiles.map(({ text }) => text.replace(/(?<=# clockwarden:).+/g, ' WHY'))).toEqual([
    `confdir ${rig.folder}/conf.d\nserver 10.0.0.1  iburst\n# clockwarden: WHY\n# was: makestep 0.5 -1\nmakestep 0.5 3\n\n# clockwarden: WHY\nrtcsync\n`,
    '# ours\n# clockwarden: WHY\n# was: maxslewrate 1000\n',
  ]);
  expect(readFileSync(configFile, 'utf8')).toBe(main);
});

test('the leader of an isolated network keeps its "local", and a bad "allow" opens nothing', async ({ rig }) => {
  const diagnosis = await diagnoseHost(rig, {}, 'local stratum 8\nallow 10/8\nallow 192.168/x\nrtcsync');
  expect(diagnosis.suggestedConfig.match(/^[^#\n].*/gm)).toEqual(['local stratum 8', 'allow 10/8', 'rtcsync']);
});

test.for([
  ['leapsecmode slew\nmaxslewrate 1000\nsmoothtime 400 0.001 leaponly', ['slow_slew']],
  ['maxstratum 5\nminstratum 2\nmaxtxbuffers 64', []],
  ['constructor on', ['invalid_line!']],
  ['server a.example iburst maxwander 0.5 prefer', ['invalid_line!']],
])('the suggestion keeps %j', async ([lines, found], { rig }) => {
  const diagnosis = await diagnoseHost(rig, {}, `${SOUND}${lines}\n`);
  expect(labels(diagnosis)).toEqual(found);
  expect(diagnosis).toMatchObject({ suggestedConfig: `${SOUND}${lines}\n`, changedFiles: [] });
});

test.for([
  ['ntsquantum on # new', ['ntsquantum on']],
  ['server a.example ibrust maxwander 0.5', ['server a.example maxwander 0.5']],
  ['makestpe 1 3', []],
  ['restrict default nomodify', []],
])('of %j, the suggestion keeps %j', async ([line, kept], { rig }) => {
  const { suggestedConfig } = await diagnoseHost(rig, {}, `${SOUND}${line}\n`);
  expect(suggestedConfig.slice(SOUND.length).match(/^[^#\n].*/gm) ?? []).toEqual(kept);
});

test('a config with no source is not fine, unless DHCP may yet give it one', async ({ rig }) => {
  const bare = 'driftfile /d\nrtcsync\n#server a.example\n';
  expect(labels(await diagnoseHost(rig, {}, bare))).toEqual(['no_sources!', 'few_sources']);
  expect(labels(await diagnoseHost(rig, {}, `${bare}sourcedir ${rig.folder}/dhcp`))).toEqual(['few_sources']);
});

test.for(['confdir {{ conf_dir }}', '{% for one in servers %}', 'server <%= @host %> iburst', 'pool $NTP_POOL'])(
  'a template is refused: %s',
  async (line, { rig }) => {
    await expect(configIn(rig, `${SOUND}# {{ ansible_managed }}\n${line}\n`)).rejects.toThrow(/:5: this is a template/);
  },
);

const HOSTS = ['10.0.0.1', 'ntp.corp', 'time.google.com', 'a.example'];
const pick = (...choices) => fc.constantFrom(...choices);
const joined = (...parts) => fc.tuple(...parts).map((words) => words.join(' '));
const sourceLine = joined(
  pick('server', 'pool', 'Peer'),
  pick(...HOSTS),
  pick('', 'iburst', 'ibrust prefer', 'minpoll', 'maxpoll 8 noselect', 'maxsources 2', 'key 0'),
);
const otherLine = fc.oneof(
  joined(pick('makestep', 'MAKESTEP'), pick('1', '0.1', '1,0'), pick('3', '-1', '0', '-1x', '')),
  joined(pick('maxslewrate'), pick('0', '1000', '50000', '1,000', 'fast')),
  joined(pick('maxchange 1000'), pick('1', '-1'), pick('2', '0', '-1', '')),
  pick('local', 'local stratum 10', 'local stratum 99', 'cmdport 0', 'cmdport 400', 'rtcsync', 'rtcfile /r'),
  pick('driftfile /d', 'log tracking trakcing', 'tinker panic 0', 'include /no/such.conf', '', '! local', '\x1b[2J'),
);
const lines = fc.array(
  joined(pick('', '', '\t'), fc.oneof(sourceLine, otherLine, otherLine), pick('', '', '', '', '# why', '\r', '\u00a0')),
  { maxLength: 5 },
);
const MENDABLE = /^(invalid_line|steps_any_time|slow_slew|local_reference|cmdport_closed|exits_on|no_rtcsync)/;

test('the real chronyd accepts every suggestion, which keeps the sources and has no mendable risk', async ({ rig }) => {
  await check(
    fc.asyncProperty(lines, lines, lines, async (before, included, after) => {
      rig.file('conf.d/a.conf', included.join('\n'));
      const text = ['logdir /kept', ...before, `confdir ${rig.folder}/conf.d`, ...after].join('\n');
      const { changedFiles, configFile } = await diagnoseHost(rig, {}, text);
      for (const { file, text } of changedFiles) writeFileSync(file, text);

      const { status, stdout } = await chronydParses(rig, configFile);
      expect(status).toBe(0);
      const sourcesOf = (lines) => lines.flatMap((line) => /^\s*(?:server|pool|peer) (\S+)/i.exec(line)?.[1] ?? []);
      expect(sourcesOf(stdout.split('\n'))).toEqual(sourcesOf([...before, ...included, ...after]));
      expect(stdout).toContain('logdir /kept');
      const again = diagnose(hostWith(await readConfigFiles(configFile, [])));
      expect([labels(again).filter((label) => MENDABLE.test(label)), again.changedFiles]).toEqual([[], []]);
    }),
  );
});

/** Those that are newer than some chronyd that may run this test, and those that look up names or read files. */
const LEFT_OUT =
  /^(hwtstimeout|leapseclist|m..stratum|maxtxbuffers|ntsaeads|opencommands|ptpdomain|refresh)$|allow|deny|initstepslew|include|dir$/;

test('the doctor and the real chronyd agree on which lines are refused', async ({ rig }) => {
  const word = pick('1', '3', '0.5', '/x', '::1', 'iburst', 'minpoll', 'poll', 'stratum', 'slew', 'tracking', '#');
  const name = pick(...DIRECTIVE_NAMES.filter((name) => !LEFT_OUT.test(name) && name !== 'rtcfile'));
  await check(
    fc.asyncProperty(name, fc.array(word, { maxLength: 3 }), async (name, args) => {
      // chronyd takes a lone "#" for a file's name, where the doctor sees a comment and a missing argument.
      const comment = args.includes('#') ? args.slice(args.indexOf('#')) : null;
      const { file, files } = await configIn(rig, `rtcsync\n${[name, ...args].join(' ')}\n`);
      const effect = files[0].lines[1].flaw?.effect;
      const { status } = await chronydParses(rig, file);
      if (effect === undefined) expect(status).toBe(0);
      if (effect === 'refused' && !comment) expect(status).toBe(1);
    }),
  );
});

test('a damaged config is diagnosed or refused with a reason, and no escape reaches the terminal', async ({ rig }) => {
  const good = Buffer.from(
    `${SOUND}makestep 1.0 -1\nmaxchange 9 1 2\n# \x1b]0;title\x07\npool b maxsources 2\nlocal\n`,
  );
  let diagnosed = 0;
  await check(
    fc.asyncProperty(damaged(good), async (bytes) => {
      const config = await configIn(rig, bytes).catch((error) => error);
      if (config instanceof Error) return void expect(config).toBeInstanceOf(Fault);
      diagnosed++;
      const report = describeDiagnosis(diagnose(hostWith(config)), hostWith(config));
      expect(report).not.toMatch(/(?![\n\t])[\p{Cc}\p{Cf}]|NaN|undefined/u);
      const { suggestedConfig } = diagnose(hostWith(config));
      expect(await readConfig(rig.file('new.conf', suggestedConfig))).toContainEqual(
        expect.objectContaining({ name: 'rtcsync' }),
      );
    }),
  );
  expect(diagnosed).toBeGreaterThan(0);
});

test.for([
  ['0.0.0.0', true],
  ['::', true],
  ['127.0.0.1', false],
  ['/run/chrony/chronyd.sock', false],
])('"cmdport 0" is kept only where it keeps the port off the network: %s', async ([address, isKept], { rig }) => {
  const { suggestedConfig, findings } = await diagnoseHost(rig, {}, `${SOUND}bindcmdaddress ${address}\ncmdport 0\n`);
  expect([/^cmdport 0$/m.test(suggestedConfig), findings[0].fix.includes('bindcmdaddress')]).toEqual([isKept, isKept]);
});
