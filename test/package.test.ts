// What a new user does, on a copy of the project that has no node_modules and no dist.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { startAgent } from './rig/agent.ts';
import { runProcess } from './rig/process.ts';
import { ROOT } from './rig/root.ts';
import { test } from './rig/test.ts';
import { until } from './rig/until.ts';

/** Less what the outer `npm test` has added for its own script. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(?!config_(registry|cache|userconfig))|^NODE_ENV$/.test(name),
    ),
  ),
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.startsWith(ROOT))
    .join(':'),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_update_notifier: 'false',
};

async function run(cwd, program, ...args) {
  const { status, stdout, stderr } = await runProcess(program, args, { cwd, env });
  if (status !== 0) throw new Error(`${program} ${args.join(' ')}: ${stdout}${stderr}`);
  return stdout.trim();
}

function freshCopy(rig) {
  const copy = rig.path('clone');
  const files = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: ROOT,
    encoding: 'utf8',
  });
  for (const file of files.split('\0'))
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(copy, file));
  return copy;
}

async function expectWorking(rig, command, cwd, probeUp = 1) {
  const flags = [...(await rig.isolation()), '--native', 'auto'];
  const agent = await startAgent([...command, ...flags], { cwd, env }, (handle) => rig.defer(handle.stop));
  const metrics = await until(agent.metrics, (now) => 'clockwarden_collector_up{collector="host"}' in now);
  expect(metrics).toMatchObject({
    'clockwarden_collector_up{collector="kernel"}': probeUp,
    'clockwarden_collector_up{collector="host"}': 1,
  });
  await agent.stop();
  await expect(agent.get('/livez')).rejects.toThrow();
}

test('npm start alone runs the agent, and its tarball installs with or without the probe', {
  timeout: 400_000,
}, async ({ rig }) => {
  const copy = freshCopy(rig);
  await expectWorking(rig, ['npm', 'start', '--'], copy);

  const tarball = join(copy, (await run(copy, 'npm', 'pack', '--silent')).split('\n').at(-1));
  for (const omit of [[], ['--omit=optional']]) {
    const app = rig.path('app');
    await run(rig.folder, 'npm', 'install', '--prefix', app, ...omit, tarball);
    await expectWorking(rig, [join(app, 'node_modules/.bin/clockwarden'), 'agent'], rig.folder, omit.length ? 0 : 1);
  }
});

test('it installs from a git URL', { timeout: 400_000 }, async ({ rig }) => {
  const [copy, app] = [freshCopy(rig), rig.path('app')];
  await run(
    copy,
    'sh',
    '-c',
    'git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test',
  );
  await run(rig.folder, 'npm', 'install', '--prefix', app, `git+file://${copy}`);
  await expectWorking(rig, [join(app, 'node_modules/.bin/clockwarden'), 'agent'], rig.folder);
});
