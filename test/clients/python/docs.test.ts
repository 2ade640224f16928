import { describe, expect } from 'vitest';
import { runProcess } from '../../rig/process.ts';
import { ROOT } from '../../rig/root.ts';
import { sqlDatabase } from '../../rig/stores.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { codeIn } from '../guard-extras.ts';
import { readyPython } from './setup.ts';

async function hostAndDatabase(rig) {
  const [{ agent }, { url, query }] = await Promise.all([rig.host(), sqlDatabase(rig, 'PostgreSQL')]);
  await agent.untilState('ok');
  return { env: { CLOCKWARDEN_URL: agent.url, DATABASE_URL: url }, query };
}

describe.concurrent('docs/python.md', () => {
  test('installs one typed package, and its code works', { timeout: 300_000 }, async ({ rig }) => {
    const [{ env, query }, target] = [await hostAndDatabase(rig), rig.path('installed')];
    const output = async (program, args, options) => {
      const { status, stdout, stderr } = await runProcess(program, args, options);
      expect(status, stderr).toBe(0);
      return stdout;
    };
    const PATH = readyPython().replace(/python$/, `:${process.env.PATH}`);
    const install = codeIn('python.md', 'sh')[0].split('\n')[0].replace('install', `install --target ${target}`);
    await output('sh', ['-c', install], { cwd: ROOT, env: { ...process.env, PATH } });
    expect(await output('sh', ['-c', 'echo * */py.typed'], { cwd: target })).toMatch(
      /^clockwarden clockwarden-[\d.]+dist-info clockwarden\/py.typed\n$/,
    );

    const [first, , guard, testing] = codeIn('python.md', 'python');
    const run = (...args) => output(readyPython(), args, { env: { ...env, PYTHONPATH: target } });
    // -S hides every other package.
    expect(await run('-S', '-c', guard)).toMatch(/^starting at \d{13}\ntrue time is in Interval\(earliest_ms=\d{13}/);
    const pay = () =>
      output(readyPython(), ['-c', first], { env: { DATABASE_URL: env.DATABASE_URL, PYTHONPATH: target } });
    const said = [await pay(), await pay(), await pay()].filter(Boolean);
    expect(said[0]).toMatch(/^paying for 2\d{3}-\d\d-\d\d \d\d:00:00\+00:00\n$/);
    // An hour may have begun in between.
    expect([1, 2]).toContain(said.length);
    expect([new Set(said).size, (await query('SELECT 1 FROM payouts')).length]).toEqual([said.length, said.length]);
    expect(await run('-S', '-c', testing)).toMatch(/^the clock is not safe \(untrusted\)/);
  });

  test('has an APScheduler example whose replicas run each slot once', async ({ rig }) => {
    const { env } = await hostAndDatabase(rig);
    const start = (TZ) =>
      rig.start(readyPython(), [`${ROOT}examples/python/apscheduler_once.py`], { env: { ...env, TZ } });
    const replicas = ['UTC', 'Asia/Kathmandu', 'America/New_York'].map(start);
    const slotsOf = (...some) => some.flatMap(({ stdout }) => stdout.match(/(?<=^settling ).*(?=\n)/gm) ?? []);
    await until(() => slotsOf(...replicas).length >= 3);
    // The one that is left runs slots too, so it was a rival all along.
    const [last, ...others] = replicas.toSorted((a, b) => slotsOf(a).length - slotsOf(b).length);
    await Promise.all(others.map((replica) => replica.stop()));
    const count = slotsOf(last).length;
    await until(() => slotsOf(last).length > count);
    const slots = slotsOf(...replicas).map(Date.parse);
    expect([new Set(slots).size, slots.filter((ms) => ms % 2000 !== 0)]).toEqual([slots.length, []]);
    expect(replicas.map(({ stderr }) => stderr).join('')).not.toContain('Traceback');
  });
});
