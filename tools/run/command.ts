// Not execa: `run` starts for every job, and loading that would double the time.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { errorCode } from '../../base/errors.ts';
import { instant } from '../../base/instant.ts';
import { pause } from '../../clients/node/waiting.ts';

export interface CommandResult {
  /** As a shell would give it. */
  readonly status: number;
  readonly description: string;
  readonly couldNotStart: boolean;
  readonly wasStopped: boolean;
}

export interface CommandOptions {
  readonly env: NodeJS.ProcessEnv;
  /** When it aborts, the command's whole process group gets SIGTERM, and after `graceMs` SIGKILL. */
  readonly stopOn: AbortSignal | null;
  readonly graceMs: number;
  /** Then the run lasts until the last process of the group has ended, not only the first. */
  readonly holdsGate: boolean;
}

export const ENDING_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGQUIT'] as const;
const FORWARDED = [...ENDING_SIGNALS, 'SIGUSR1', 'SIGUSR2', 'SIGWINCH'] as const;
/** Kills the group named by $0 if its input ends without a line, which is when we have been killed. */
const WATCHER = 'read -r _ || kill -s KILL -- "-$0"';

export async function runCommand(
  [program = '', ...args]: readonly string[],
  { env, stopOn, graceMs, holdsGate }: CommandOptions,
): Promise<CommandResult> {
  let group: number | undefined;
  const signalGroup = (signal: NodeJS.Signals | 0): boolean => {
    try {
      return group !== undefined && process.kill(-group, signal);
    } catch {
      return false;
    }
  };
  let wasSignalled = false;
  for (const signal of FORWARDED) {
    process.on(signal, () => {
      wasSignalled ||= ENDING_SIGNALS.some((ending) => ending === signal);
      signalGroup(signal);
    });
  }
  // Ctrl-Z would stop the renewals and not the command.
  process.on('SIGTSTP', () => {});

  let child: ChildProcess;
  try {
    child = spawn(program, args, { env, stdio: 'inherit', detached: true });
    group = child.pid ?? (await Promise.reject((await once(child, 'error'))[0]));
  } catch (error) {
    const code = errorCode(error);
    const description = `could not start (${code})`;
    return { status: code === 'ENOENT' ? 127 : 126, description, couldNotStart: true, wasStopped: false };
  }
  const watcher = spawn('/bin/sh', ['-c', WATCHER, String(group)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  for (const emitter of [watcher, watcher.stdin]) emitter.on('error', () => {});

  let stopping: Promise<void> | null = null;
  const stop = () => {
    stopping = (async () => {
      signalGroup('SIGTERM');
      for (const end = instant() + graceMs; instant() < end && signalGroup(0); ) await pause(10);
      signalGroup('SIGKILL');
    })();
  };
  if (stopOn?.aborted) stop();
  else stopOn?.addEventListener('abort', stop);

  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  // A shell dies of a signal at once, while the program that it started may still be finishing.
  while ((holdsGate || wasSignalled) && signalGroup(0) && hasLiveMember(group)) await pause(100);
  stopOn?.removeEventListener('abort', stop);
  await stopping;
  group = undefined;
  await new Promise((resolve) => watcher.stdin.end('\n', () => resolve(null)));
  const description = code === null ? signal : `exit ${code}`;
  const status = code ?? 128 + constants.signals[signal];
  return { status, description, couldNotStart: false, wasStopped: stopping !== null };
}

/** A signal reaches zombies too, and in a container nobody may ever reap them. */
function hasLiveMember(group: number | undefined): boolean {
  return readdirSync('/proc').some((pid) => {
    try {
      const [state, , itsGroup] =
        /.*\) (.*)/s.exec(readFileSync(`/proc/${Number(pid)}/stat`, 'latin1'))?.[1]?.split(' ') ?? [];
      return Number(itsGroup) === group && state !== 'Z';
    } catch {
      return false;
    }
  });
}
