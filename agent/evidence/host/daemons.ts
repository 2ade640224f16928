import { readdir, readFile } from 'node:fs/promises';
import { SENDERS } from '../journal/senders.ts';

/** The kernel cuts a process name at 15 characters. */
const TIME_DAEMONS = [
  { name: 'chronyd', command: 'chronyd', units: SENDERS.chronyd.units },
  { name: 'systemd-timesyncd', command: 'systemd-timesyn', units: SENDERS.timesyncd.units },
  { name: 'ntpd', command: 'ntpd', units: SENDERS.ntpd.units },
  { name: 'ntpd-rs', command: 'ntp-daemon', units: SENDERS['ntpd-rs'].units },
  { name: 'ptp4l', command: 'ptp4l', units: SENDERS.ptp4l.units },
  { name: 'phc2sys', command: 'phc2sys', units: SENDERS.phc2sys.units },
];

export interface Daemon {
  readonly name: string;
  readonly args: readonly string[];
}

const list = (folder: string) => readdir(folder).catch(() => []);

/** The processes that run one of these programs. `command` is the name that the kernel shows. */
export async function findProcesses(
  programs: readonly { name: string; command: string }[],
  root = '',
): Promise<Daemon[]> {
  const read = (pid: string, file: string) => readFile(`${root}/proc/${pid}/${file}`, 'utf8').catch(() => '');
  const daemons: Daemon[] = [];
  for (const pid of (await list(`${root}/proc`)).filter((name) => /^\d+$/.test(name))) {
    const processName = (await read(pid, 'comm')).trim();
    const name = programs.find(({ command }) => command === processName)?.name;
    const commandLine = name && (await read(pid, 'cmdline'));
    // A zombie has none.
    if (name && commandLine) daemons.push({ name, args: commandLine.split('\0').slice(1).filter(Boolean) });
  }
  return daemons;
}

/** Any user can name a process so. This chooses the wording of a reason, and never the verdict. */
export async function findTimeDaemons(root = ''): Promise<Daemon[]> {
  const daemons = await findProcesses(TIME_DAEMONS, root);
  // The unit hides other users' processes, but systemd keeps a link for each unit that runs.
  const running = (await list(`${root}/run/systemd/units`)).flatMap((link) => /^invocation:(.+)/.exec(link)?.[1] ?? []);
  for (const { name, units } of TIME_DAEMONS) {
    const isHidden = !daemons.some((daemon) => daemon.name === name) && running.some((unit) => units.test(unit));
    if (isHidden) daemons.push({ name, args: [] });
  }
  return daemons;
}
