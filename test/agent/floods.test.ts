import { execFileSync } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { agentClient } from '../rig/agent.ts';
import { createJournal } from '../rig/journal.ts';
import { freeTcpPort } from '../rig/ports.ts';
import { CLI } from '../rig/root.ts';
import { test } from '../rig/test.ts';
import { until } from '../rig/until.ts';

describe.concurrent('the agent', () => {
  test('keeps a rollback, and its hold-down, through more journal events than it stores', async ({ rig }) => {
    const [clock, journal] = [rig.fakeClock(), await createJournal(rig)];
    const agent = await rig.agent([...journal.flags, '--settle', '10m'], clock);
    await journal.write('Selected source first');
    await until(agent.events, ({ length }) => length === 1);
    clock.step(-30_000);
    await agent.health();

    await journal.write(Array.from({ length: 12_000 }, (_, index) => `Selected source ${index}`));
    await until(
      () => agent.get('/events?limit=1'),
      ({ text }) => text.includes('source 11999'),
    );
    expect((await agent.events()).length).toBeLessThanOrEqual(10_000);
    expect(await agent.events('step')).toMatchObject([{ sizeMs: expect.closeTo(-30_000, -1) }]);
    expect(await agent.health()).toMatchObject({ state: 'settling' });
  });

  test('answers, and stops when told to, while its log is a pipe that is full', async ({ rig }) => {
    const [pipe, address, journal] = [rig.path('pipe'), `127.0.0.1:${await freeTcpPort()}`, await createJournal(rig)];
    execFileSync('mkfifo', [pipe]);
    const ends = [openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK), openSync(pipe, 'w')];
    rig.defer(() => ends.map((end) => closeSync(end)));
    const flags = await rig.isolation(...journal.flags, '--listen', address);
    const running = rig.start(process.execPath, [CLI, 'agent', ...flags], {
      env: rig.env(),
      stdio: ['ignore', ends[1], 'pipe'],
    });
    const agent = agentClient(`http://${address}`);
    await until(agent.health);
    await journal.write('Selected source first');
    await until(agent.events, ({ length }) => length === 1);

    // Their log lines are 2 MB: more than the pipe and the agent's own buffer take.
    await journal.write(Array.from({ length: 3000 }, (_, index) => `Selected source ${index} ${'x'.repeat(200)}`));
    await until(agent.events, ({ length }) => length === 3001);
    expect(await agent.health()).toMatchObject({ status: 503, state: 'unknown' });
    expect(await running.stop()).toBe(0);
  });
});
