import { readdir, readFile } from 'node:fs/promises';

/** By process name, which the kernel cuts at 15 characters. */
const TIME_DAEMONS = new Map([
  ['chronyd', 'chronyd'],
  ['systemd-timesyn', 'systemd-timesyncd'],
  ['ntpd', 'ntpd'],
  ['ntp-daemon', 'ntpd-rs'],
  ['phc2sys', 'phc2sys'],
]);

export interface Daemon {
  readonly name: string;
  readonly args: readonly string[];
}

/** Any user can name a process so. This chooses the wording of a reason, and never the verdict. */
export async function findTimeDaemons(procRoot = '/proc'): Promise<Daemon[]> {
  const read = (pid: string, file: string) => readFile(`${procRoot}/${pid}/${file}`, 'utf8').catch(() => '');
  const daemons: Daemon[] = [];
  for (const pid of await readdir(procRoot).catch(() => [])) {
    const name = /^\d+$/.test(pid) && TIME_DAEMONS.get((await read(pid, 'comm')).trim());
    const commandLine = name && (await read(pid, 'cmdline'));
    // A zombie has none.
    if (name && commandLine) daemons.push({ name, args: commandLine.split('\0').slice(1).filter(Boolean) });
  }
  return daemons;
}
