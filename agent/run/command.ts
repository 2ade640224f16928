// Not execa: `run` starts for every job, and loading that would double the time.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { instant, pause } from '../../client/waiting.ts';
import { errorCode } from '../errors.ts';

export interface Ending {
  /** As a shell would give it. */
  readonly status: number;
  readonly description: string;
  readonly couldNotStart: boolean;
  readonly wasStopped: boolean;
}

export interface Supervision {
  readonly env: NodeJS.ProcessEnv;
  /** When it aborts, the command's whole process group gets SIGTERM, and after `graceMs` SIGKILL. */
  readonly stopOn: AbortSignal | null;
  readonly graceMs: number;
}

const FORWARDED = ['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2', 'SIGWINCH'] as const;
/** Kills the group named by $0 if its input ends without a line, which is when we have been killed. */
const WATCHER = 'read -r _ || kill -s KILL -- "-$0"';

export async function runCommand(
  [program = '', ...args]: readonly string[],
  { env, stopOn, graceMs }: Supervision,
): Promise<Ending> {
  let group: number | undefined;
  const signalGroup = (signal: NodeJS.Signals | 0): boolean => {
    try {
      return group !== undefined && process.kill(-group, signal);
    } catch {
      return false;
    }
  };
  for (const signal of FORWARDED) process.on(signal, signalGroup);
  // Ctrl-Z would stop the renewals and not the command.
  process.on('SIGTSTP', () => {});

  const child = spawn(program, args, { env, stdio: 'inherit', detached: true });
  group = child.pid;
  if (group === undefined) {
    const code = errorCode((await once(child, 'error'))[0]);
    return {
      status: code === 'ENOENT' ? 127 : 126,
      description: `could not start (${code})`,
      couldNotStart: true,
      wasStopped: false,
    };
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
  stopOn?.removeEventListener('abort', stop);
  await stopping;
  group = undefined;
  await new Promise((resolve) => watcher.stdin.end('\n', () => resolve(null)));
  const description = code === null ? signal : `exit ${code}`;
  return {
    status: code ?? 128 + constants.signals[signal],
    description,
    couldNotStart: false,
    wasStopped: stopping !== null,
  };
}
