import { machine, release } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { Fault } from '../../../base/fault.ts';
import { printable } from '../../../base/text/printable.ts';

export interface HostFacts {
  readonly kernel: string;
  readonly arch: string;
  readonly virtual: boolean;
  readonly hypervisor: string;
}

export async function readHostFacts(cancelSignal: AbortSignal): Promise<HostFacts> {
  const script = join(import.meta.dirname, 'print-facts.js');
  const subprocess = execa(process.execPath, [script], {
    timeout: 60_000,
    cancelSignal,
    reject: false,
    stdin: 'ignore',
    // In a group of its own, so that the programs that it runs can be ended with it.
    detached: true,
    env: { NOTIFY_SOCKET: undefined },
  });
  const endGroup = () => {
    try {
      if (subprocess.pid) process.kill(-subprocess.pid, 'SIGKILL');
    } catch {
      // It has ended by itself.
    }
  };
  cancelSignal.addEventListener('abort', endGroup);
  const { failed, stdout, shortMessage = '' } = await subprocess;
  cancelSignal.removeEventListener('abort', endGroup);
  if (failed) throw new Fault('unavailable', `cannot read the host's facts: ${printable(shortMessage)}`);
  const { virtual, hypervisor } = JSON.parse(stdout);
  return { kernel: release(), arch: machine(), virtual: virtual === true, hypervisor: printable(`${hypervisor}`, 40) };
}
