import { execFileSync } from 'node:child_process';
import { renameSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';

const UP = 'clockwarden_collector_up{collector="rtc"}';

describe.concurrent('the hardware clock', () => {
  test('shows a pause when it gains on the system', async ({ rig }) => {
    const path = rig.path('rtc');
    let aheadMs = 0;
    const show = () => renameSync(rig.file('rtc.new', `${Math.floor((Date.now() + aheadMs) / 1000)}\n`), path);
    const ticking = setInterval(show, 5);
    rig.defer(() => clearInterval(ticking));
    show();
    const agent = await rig.agent(['--rtc', path]);
    await until(agent.metrics, (metrics) => metrics[UP] === 1);
    aheadMs = 3_600_000;
    const [pause] = await until(
      () => agent.events('pause'),
      ({ length }) => length > 0,
    );
    expect(pause.sizeMs / 3_600_000).toBeCloseTo(1, 1);
    expect((await agent.metrics()).clockwarden_pauses_total).toBe(1);
  });

  test('is no fault where there is none, and is one where it holds no time', async ({ rig }) => {
    const agent = await rig.agent(['--rtc', `${rig.folder}/rtc`]);
    expect(await agent.metrics()).not.toHaveProperty([UP]);
    rig.file('rtc', 'soon\n');
    await until(agent.metrics, (metrics) => metrics[UP] === 0);
  });

  test('says so when it does not tick', async ({ rig }) => {
    const agent = await rig.agent(['--rtc', rig.file('rtc', '1800000000\n')]);
    await until(
      () => agent.get('/livez'),
      ({ text }) => text.includes('it does not tick'),
    );
  });

  test('holds up no answer and no save when it hangs', async ({ rig }) => {
    const path = rig.path('rtc');
    execFileSync('mkfifo', [path]);
    const agent = await rig.agent(['--rtc', path]);
    const given = await rig.cli(['override', 'safe', '--for', '1m', '--agent', agent.url]);
    expect(given).toMatchObject({ status: 0, stderr: '' });
    // Node cannot exit while a read hangs.
    agent.signal('SIGKILL');
  });
});
