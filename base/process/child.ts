import { execa } from 'execa';
import { printable } from '../text/printable.ts';
import { type LineHandler, readLines } from './lines.ts';

export interface ChildOptions {
  readonly maxLineBytes: number;
  readonly stdout: LineHandler;
  readonly onComplaint?: (line: string) => void;
}

export interface Ending {
  readonly notInstalled: boolean;
  /** How it ended, with its last words. */
  readonly description: string;
}

export interface Child {
  readonly started: boolean;
  readonly ended: Promise<Ending>;
  write(text: string): void;
  stop(): Promise<Ending>;
}

/** A long-running program whose output is read by lines. No shell is involved. */
export function startChild(program: string, args: readonly string[], options: ChildOptions): Child {
  const subprocess = execa(program, args, {
    buffer: false,
    reject: false,
    forceKillAfterDelay: 500,
    // We parse what it prints. Under systemd it must not speak for the agent either.
    env: { LC_ALL: 'C', SYSTEMD_COLORS: '0', SYSTEMD_LOG_TARGET: 'console', NOTIFY_SOCKET: undefined },
  });
  let lastWords = '';
  readLines(subprocess.stdout, options.maxLineBytes, options.stdout);
  readLines(subprocess.stderr, 4096, {
    line(text) {
      lastWords = printable(text);
      options.onComplaint?.(lastWords);
    },
    overlong() {},
  });
  const ended = subprocess.then(({ code, exitCode, signal }) => {
    const how = signal ? `was ended by ${signal}` : code ? `failed with ${code}` : `exited with status ${exitCode}`;
    return { notInstalled: code === 'ENOENT', description: `${program} ${how}${lastWords && `: ${lastWords}`}` };
  });
  return {
    started: subprocess.pid !== undefined,
    ended,
    write: (text) => void subprocess.stdin.write(text),
    stop() {
      subprocess.kill();
      return ended;
    },
  };
}
