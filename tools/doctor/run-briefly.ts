import { type Ending, startChild } from '../../base/process/child.ts';
import { within } from '../../base/process/within.ts';

export interface BriefRun {
  readonly firstLine: string | null;
  readonly complaints: readonly string[];
  /** Null if it had to be stopped. */
  readonly ending: Ending | null;
}

export const RUN_DEADLINE_MS = 5000;
/** Time for SIGTERM and then SIGKILL. A process that is stuck on a disk outlasts both, and is left. */
const STOP_DEADLINE_MS = 1500;
const MOST_COMPLAINTS = 20;

/** Runs a program that should answer at once, and does not wait long for one that hangs. */
export async function runBriefly(program: string, args: readonly string[]): Promise<BriefRun> {
  const run = { firstLine: null as string | null, complaints: [] as string[], ending: null as Ending | null };
  const keepFirst = (line: string) => {
    run.firstLine ??= line;
  };
  const child = startChild(program, args, {
    maxLineBytes: 64 * 1024,
    stdout: { line: keepFirst, overlong: () => keepFirst('') },
    onComplaint: (line) => run.complaints.length < MOST_COMPLAINTS && run.complaints.push(line),
  });
  await within(
    RUN_DEADLINE_MS,
    child.ended.then((ending) => Object.assign(run, { ending })),
  );
  const inTime = { ...run };
  if (!inTime.ending) await within(STOP_DEADLINE_MS, child.stop());
  return inTime;
}
