import { readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { ROOT } from '../../rig/root.ts';
import { sqlDatabase } from '../../rig/stores.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { codeIn } from '../guard-extras.ts';
import { output } from './build.ts';

describe.concurrent('docs/go.md', { timeout: 300_000 }, () => {
  test('opens with a program that needs only a database, and its transaction works', async ({ rig }) => {
    const { url, query } = await sqlDatabase(rig, 'PostgreSQL');
    const [program, transaction] = codeIn('go.md', 'go');
    rig.file('app/main.go', program);
    // With -race, the driver is compiled already.
    const env = { ...process.env, CHECKOUT: ROOT, DATABASE_URL: url, GOFLAGS: '-race -buildvcs=false -ldflags=-w' };
    const run = (script) => output('sh', ['-ec', script], { cwd: `${rig.folder}/app`, env });
    // Left to itself, tidy takes the newest pgx, which may one day need a later Go.
    const [, version] = /jackc\/pgx\/v5 (\S+)/.exec(readFileSync(`${ROOT}examples/go/go.mod`, 'utf8'));
    const pin = `go mod edit -require github.com/jackc/pgx/v5@${version}\n`;
    const first = await run(codeIn('go.md', 'sh')[0].replace('go mod tidy', `${pin}$&`));
    const [, day] = /^settling (\S+) 00:00:00 \+0000 UTC\nran here: true state: succeeded\n$/.exec(first);

    await query('CREATE TABLE payments (amount int)');
    const pay = `request = clockwarden.Request{Job: "pay", Slot: time.Unix(1e9, 0), Wait: time.Minute}
      for range 2 { if err := func() error {\n${transaction}}(); err != nil { log.Fatal(err) } }`;
    // The same day, even if midnight has passed.
    const again = program.replace('time.Now()', `time.UnixMilli(${Date.parse(day)})`);
    rig.file('app/main.go', again.replace(/}\n$/, `${pay}\n}`));
    expect(await run('go run .')).toBe('ran here: false state: succeeded\n');
    expect(await query('SELECT * FROM payments')).toHaveLength(1);
  });

  test('has a robfig/cron recipe whose replicas run each scheduled instant once', async ({ rig }) => {
    const binary = rig.path('example');
    await output('go', ['build', '-race', '-ldflags=-w', '-o', binary], { cwd: `${ROOT}examples/go` });
    const slotsOf = (...some) =>
      some.flatMap(({ stdout }) => stdout.match(/(?<=^settling ).*(?=\n)/gm) ?? []).map(Date.parse);

    async function tryOut(schedule) {
      const { url } = await sqlDatabase(rig, 'PostgreSQL');
      async function start(TZ) {
        const replica = rig.start(binary, [schedule], { env: { DATABASE_URL: url, TZ } });
        await until(() => replica.stderr.includes('started'));
        return replica;
      }
      const replicas = [await start('UTC'), await start('Asia/Kathmandu')];
      await until(() => slotsOf(...replicas).length >= 2);
      // The one that is left runs slots too, so it was a rival all along.
      const [last, other] = replicas.toSorted((a, b) => slotsOf(a).length - slotsOf(b).length);
      expect(await other.stop()).toBe(0);
      // It fires more than a second late, for a slot that it must still know.
      const dueMs = await until(
        () => Date.now(),
        (ms) => ms % 3000 > 500 && ms % 3000 < 2500,
      ).then((ms) => Math.ceil(ms / 3000) * 3000);
      last.signal('SIGSTOP');
      await until(() => Date.now() > dueMs + 1100);
      const count = slotsOf(last).length;
      last.signal('SIGCONT');
      await until(() => slotsOf(last).length > count);
      const slots = slotsOf(...replicas);
      expect([new Set(slots).size, slots.filter((ms) => ms % 3000 !== 0)]).toEqual([slots.length, []]);
      expect(replicas.map(({ stderr }) => stderr).join('')).toMatch(/^(.* started\n){2}$/);
    }
    await Promise.all(['*/3 * * * * *', '@every 3s'].map(tryOut));
  });
});
