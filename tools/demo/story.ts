// Only the sources' jump is scripted. The rest is told as the agent, the guard and the jobs come to do it.

import { Sentinel } from '../../base/sentinel.ts';
import { Judgement } from '../../clients/node/guard/judgement.ts';
import { settingsOf } from '../../clients/node/guard/settings.ts';
import { Jobs } from '../../clients/node/jobs/jobs.ts';
import { pause } from '../../clients/node/waiting.ts';
import { agentAt } from '../agent-client.ts';
import type { SimulatedHost } from './simulated-host.ts';

const ROLLBACK_MS = 30_000;
/** The default of 30 s would take the demo past a minute. */
export const SETTLE_MS = 3000;
const LOOK_MS = 100;
/** The agent names a step's cause at its next poll of chronyd. */
const CAUSE_MS = 2000;
const JUMP_AFTER_SLOT_MS = 1000;

export interface Stage {
  readonly host: SimulatedHost;
  readonly url: string;
  readonly folder: string;
  /** When both jobs are due. */
  readonly slotMs: number;
  readonly signal: AbortSignal;
  say(who: string, what: string): void;
  /** Sets the page's banner. */
  show(stage: string): void;
}

/** Ends when the host has recovered. Resolves to how often each job ran. */
export async function play({ host, url, folder, slotMs, signal, say, show }: Stage) {
  // What a ClockGuard is made of, since that itself reads only the real clocks.
  const guard = new Judgement(new Sentinel(host.clocks), settingsOf({ settleMs: SETTLE_MS }));
  const agent = agentAt({ agent: url });
  const runs = { unguarded: 0, guarded: 0 };

  async function fireTimer(): Promise<void> {
    say('unguarded job', ++runs.unguarded === 1 ? 'pays the invoices' : 'PAYS THE INVOICES AGAIN');
    if (runs.unguarded > 1) show('Stage 4 of 5: it is 03:00:00 again, and the unguarded job pays the invoices again.');
    const jobs = new Jobs({ stateDir: folder, clock: { check: () => guard.verdict() } });
    const result = await jobs.once({ job: 'pay', slot: slotMs }, () => ++runs.guarded);
    if (result.outcome === 'ran') say('guarded job', 'claims its slot, and pays the invoices');
    else say('guarded job', `does nothing: ${'message' in result ? result.message : 'its slot is already claimed'}`);
  }

  show('Stage 1 of 5: the clock is right. Two jobs are due at 03:00:00, and one of them is guarded.');
  const told = { state: '', isDue: false, jump: false, step: false };
  for (;;) {
    const wallMs = host.clocks.wallMs();
    const askedAt = guard.now();
    const health = await agent.health();
    guard.hear(health, askedAt);
    if (health.lastStep && !told.step && (health.lastStep.cause !== 'unknown' || health.lastStep.ageMs > CAUSE_MS)) {
      told.step = true;
      show('Stage 3 of 5: chronyd has stepped the clock back, so 03:00:00 will come again. Guarded work waits.');
      say(health.lastStep.cause, `steps the clock back ${Math.round(-health.lastStep.sizeMs / 1000)} s`);
    }
    if (health.state !== told.state && (told.step || !health.lastStep)) {
      told.state = health.state;
      const why = health.reasons[0]?.message ?? 'the clock is synchronised';
      say('clockwarden', `${health.safe ? 'SAFE' : 'NOT SAFE'} (${health.state}): ${why}`);
    }

    // As a systemd timer does, this fires each time that the clock reaches its time.
    const isDue = wallMs >= slotMs;
    if (isDue && !told.isDue) await fireTimer();
    told.isDue = isDue;
    if (!told.jump && wallMs >= slotMs + JUMP_AFTER_SLOT_MS) {
      told.jump = true;
      show('Stage 2 of 5: both jobs have run. Now the time sources jump back, and the agent refuses before any step.');
      host.jumpSources(-ROLLBACK_MS);
      say('time sources', `jump back ${ROLLBACK_MS / 1000} s`);
    }
    if (told.step && guard.verdict().safe && told.state === 'ok') return runs;
    await pause(LOOK_MS, signal);
  }
}
