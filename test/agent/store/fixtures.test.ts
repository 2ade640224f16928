// Each folder was written by a release. Its expected.json is what that release answered on starting from it.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CollectorStatus } from '../../../agent/collector-status.ts';
import { StateFolder } from '../../../agent/store/state-folder.ts';
import { STATE_VERSION } from '../../../agent/store/state-format.ts';
import { judge } from '../../../agent/verdict/judge.ts';
import { start } from '../../../agent/verdict/start.ts';
import { POLICY } from '../../rig/policy.ts';
import { ROOT } from '../../rig/root.ts';
import { test } from '../../rig/test.ts';

const FOLDERS = Array.from({ length: STATE_VERSION }, (_, index) => `spec/fixtures/v${index + 1}/state`).flatMap(
  (parent) => readdirSync(join(ROOT, parent)).map((name) => `${parent}/${name}`),
);
const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

async function open(path) {
  const status = new CollectorStatus('store');
  const folder = new StateFolder(path, status, () => {});
  const saved = await folder.load();
  expect(status.errors.malformed).toBe(0);
  const [{ verdict }, events] = [saved, folder.events.all];
  const from = { bootId: verdict.bootId, runId: 'next', saved: verdict, sameBoot: true, events };
  const [{ seenAt: at, slewedMs }, { wallMinusMonotonicMs, suspendedMs }] = [verdict, saved.anchor];
  const [monotonicMs, rawMs] = [at - suspendedMs, at - (slewedMs ?? 0)];
  const wallMs = monotonicMs + wallMinusMonotonicMs;
  const moment = start(from, POLICY, { at, monotonicMs, wallMs, slewedMs, rawMs, wallMinusRawMs: wallMs - rawMs });
  return { folder, saved, shown: { health: judge(moment, saved.timeline.steps), events } };
}

test.for(FOLDERS)(
  '%s gives the answer that it gave its own release, also once it is saved again',
  async (name, { rig }) => {
    cpSync(join(ROOT, name), rig.stateDir, { recursive: true });
    const { anchor, journal } = readJson(rig.stateDir, 'state.json');
    const { folder, saved, shown } = await open(rig.stateDir);
    const { health, events } = readJson(rig.stateDir, 'expected.json');
    // A step that nobody has undone is now a pending correction too, and messages are for people.
    const { reasons, errorBoundMs, offsetMs, holdoverRemainingMs, pendingStepMs, slewPpm, ...exact } = health;
    const near = (value, digits) => value && expect.closeTo(value, digits);
    expect(shown).toMatchObject({
      health: { ...exact, offsetMs: near(offsetMs, 1), holdoverRemainingMs: near(holdoverRemainingMs, -3) },
      events,
    });
    expect(shown.health.errorBoundMs).toBeGreaterThanOrEqual(errorBoundMs - 0.005);
    expect(shown.health.errorBoundMs).toBeLessThan(errorBoundMs + 0.1);
    expect(shown.health.reasons.map(({ code }) => code)).toEqual(
      expect.arrayContaining(reasons.map(({ code }) => code)),
    );
    if (pendingStepMs) expect(shown.health.pendingStepMs).toBeCloseTo(pendingStepMs, 1);
    expect(saved).toMatchObject({ anchor, journal });

    await folder.save(() => saved);
    expect(readJson(rig.stateDir, 'state.json').version).toBe(STATE_VERSION);
    expect((await open(rig.stateDir)).shown).toEqual(shown);
  },
);

test('a field that this release does not know is no damage', async ({ rig }) => {
  cpSync(join(ROOT, FOLDERS.at(-1)), rig.stateDir, { recursive: true });
  const { shown } = await open(rig.stateDir);
  const grown = (_, value) => (value?.constructor === Object ? { ...value, newField: 1 } : value);
  rig.file('state/state.json', JSON.stringify(readJson(rig.stateDir, 'state.json'), grown));
  expect((await open(rig.stateDir)).shown).toEqual(shown);
});
