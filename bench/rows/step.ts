import { runProcess } from '../../test/rig/process.ts';
import { ROOT } from '../../test/rig/root.ts';
import { atLeast, median, spread } from '../measure.ts';

const WHAT = 'From a real step to its event';
const MISSING_PROGRAM = 2;

export async function step() {
  const command = [`${ROOT}test/vm/run.sh`, 'bench/step.guest.ts'];
  const { status, stdout, stderr } = await runProcess('bash', command, { timeout: 1_800_000 });
  if (status === MISSING_PROGRAM) return [{ cells: [WHAT, `not run: ${stderr.trim()}`], isMet: false }];
  const result = /\{"ours".*\}/.exec(stdout);
  if (!result) throw new Error(`the guest gave no result: ${stdout}${stderr}`);
  const { ours, theirs } = JSON.parse(result[0]);
  // Of the medians: where in its second a poller is hit is chance, so one step's ratio says nothing.
  const [ratio, target] = [median(theirs) / median(ours), atLeast(20)];
  const beside = `a poll each second: ${spread(theirs, ' ms')}`;
  const cells = [WHAT, spread(ours, ' ms'), beside, `${Math.round(ratio)} times sooner`, target.text];
  return [{ cells, isMet: target.isMet(ratio) }];
}
