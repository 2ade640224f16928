import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

/** A child whose output is kept, and which is only ever ended by its own id. */
export function startProcess(program, args, options = {}) {
  const child = spawn(program, args, { stdio: 'pipe', ...options });
  const handle = {
    child,
    pid: child.pid,
    stdout: '',
    stderr: '',
    exited: new Promise((resolve, reject) => {
      child.on('error', reject).on('close', (code, signal) => resolve(code ?? signal));
    }),
    signal: (name) => child.kill(name),
    async stop(name = 'SIGTERM') {
      child.kill(name);
      child.kill('SIGCONT');
      return handle.exited;
    },
  };
  for (const stream of ['stdout', 'stderr']) {
    child[stream]?.setEncoding('utf8').on('data', (text) => {
      handle[stream] += text;
    });
  }
  return handle;
}

export async function runProcess(program, args, { input = '', ...options } = {}) {
  const handle = startProcess(program, args, { timeout: 300_000, killSignal: 'SIGKILL', ...options });
  handle.child.stdin.on('error', () => {}).end(input);
  const status = await handle.exited;
  return { status, stdout: handle.stdout, stderr: handle.stderr };
}

function statOf(pid) {
  try {
    const [, name, state, parent] = /\((.*)\) (\S) (\d+)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    return { pid: Number(pid), name, state, parent: Number(parent) };
  } catch {
    return null;
  }
}

export const isRunning = (pid) => (statOf(pid)?.state ?? 'Z') !== 'Z';

export const childrenOf = (pid) =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(statOf)
    .filter((stat) => stat?.parent === pid && stat.state !== 'Z');
