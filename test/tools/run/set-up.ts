import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseMetrics } from '../../rig/agent.ts';
import { lastWins } from '../../rig/flags.ts';
import { runProcess } from '../../rig/process.ts';
import { CLI } from '../../rig/root.ts';
import { stubAgent } from '../../rig/stubs.ts';
import { until } from '../../rig/until.ts';

/** Its last slot was long ago, and it has no next one, so a test never straddles two. */
export const [SCHEDULE, SLOT] = ['2026-01-01 03:00 UTC', '2026-01-01T03:00:00.000Z'];

export async function setUp(rig, store = []) {
  const agent = await stubAgent(rig);
  const argsOf = (args) => [
    CLI,
    'run',
    '--job',
    'settle',
    '--schedule',
    SCHEDULE,
    '--agent',
    agent.url,
    ...store,
    ...args,
  ];
  const optionsOf = (env) => ({ cwd: rig.folder, env: { HOME: rig.folder, PATH: process.env.PATH, ...env } });
  async function run(args, { env, input } = {}) {
    const result = await runProcess(process.execPath, lastWins(argsOf(args)), { ...optionsOf(env), input });
    // On a busy machine the agent's first answer can be late.
    return { ...result, stderr: result.stderr.replace(/^.*waiting up to .*agent does not answer.*timed out.*\n/m, '') };
  }
  /** The environment of a process that starts at this time. */
  const at = (time) => {
    const clock = rig.fakeClock();
    clock.step(Date.parse(time) - Date.now());
    return clock.env;
  };
  return {
    agent,
    run,
    at,
    runAt: (time, args, env = {}) => run(args, { env: { TZ: 'UTC', ...at(time), ...env } }),
    jobsAt: (time, ...args) => rig.cli(['jobs', ...store, ...args], at(time)),
    start: (args, env?) => rig.start(process.execPath, lastWins(argsOf(args)), optionsOf(env)),
    claims: async () => JSON.parse((await run(['--list', '--json'])).stdout).claims,
    metrics: () => parseMetrics(readFileSync(join(rig.folder, 'clockwarden-settle.prom'), 'utf8')),
  };
}

export const outcome = (name) => `clockwarden_job_outcomes_total{job_name="settle",outcome="${name}"}`;
export const oneLine = (pattern) => expect.stringMatching(new RegExp(`^clockwarden: .*${pattern.source}.*\\n$`));
export const pidsOf = async (running) =>
  (await until(() => /(\d+ )*\d+\n/.exec(running.stdout)))[0].split(' ').map(Number);
