import { NTP_SOURCE_DIRECTIVES } from '../../agent/evidence/chrony/config/directives.ts';
import type { ChronyConfig } from '../../agent/evidence/chrony/config/find.ts';
import type { Daemon } from '../../agent/evidence/host/daemons.ts';
import type { DaemonId } from '../../base/health.ts';
import { type DoctorFinding, finding } from './catalogue.ts';
import type { Guest } from './hypervisor.ts';

const UNLOGGED = 'nothing logs such a step, and a host that is 30 s behind would roll this clock back 30 s';
const KEEP_HOST_RIGHT = "keep the hypervisor's own clock right, and run the agent, which sees such steps";

const sets = (severity: DoctorFinding['severity'], what: string, fix: string) => [
  finding('hypervisor_sets_clock', severity, `${what}; ${UNLOGGED}`, fix),
];

const PLATFORMS = {
  wsl: 'this is WSL, where Windows sets the clock, above all after it has slept',
  hyperv: "Hyper-V's hv_utils may set the clock after a restore or a migration",
  xen: 'Xen may set the clock after a restore or a migration',
};

/** ptp4l measures every second. */
const POLLS: Readonly<Record<DaemonId, { readonly minutes: number; readonly setting: string } | null>> = {
  chrony: { minutes: 17, setting: '"maxpoll 8"' },
  ntpd: { minutes: 17, setting: '"maxpoll 8"' },
  'ntpd-rs': { minutes: 17, setting: '"poll-interval-limits = { min = 4, max = 8 }" under [source-defaults]' },
  timesyncd: { minutes: 34, setting: '"PollIntervalMaxSec=256" in timesyncd.conf' },
  ptp4l: null,
};

/** Only what sets the clock all the time is a warning. What does so after a pause is part of being a guest. */
export function judgeGuest(
  { hypervisor, tools, vmwareSyncs, platform }: Guest,
  config: ChronyConfig | null,
  daemon: DaemonId,
): DoctorFinding[] {
  const distinct = tools.filter(({ name }, index) => tools.findIndex((tool) => tool.name === name) === index);
  const findings = [
    ...distinct.flatMap((tool) => judgeTool(tool, vmwareSyncs)),
    ...(platform ? sets('info', PLATFORMS[platform], KEEP_HOST_RIGHT) : []),
  ];
  const polls = POLLS[daemon];
  if (findings.length > 0 || hypervisor === null || !polls || (config && pollsOften(config))) return findings;
  const message =
    `this is a virtual machine${hypervisor && ` (${hypervisor})`}; a pause can stop its clock, ` +
    `and the time daemon corrects that only after its next polls, by default up to ${polls.minutes} minutes apart`;
  return [finding('virtual_machine', 'info', message, `on servers of your own, set ${polls.setting}, which is 256 s`)];
}

/** Once the advice has been taken, it is not given again. */
const pollsOften = ({ directives }: ChronyConfig): boolean =>
  directives
    .filter(({ name }) => NTP_SOURCE_DIRECTIVES.includes(name))
    .every(({ args }) => Number(/ maxpoll (\S+)/i.exec(args.join(' '))?.[1]) <= 8);

function judgeTool({ name, args }: Daemon, vmwareSyncs: boolean | null): DoctorFinding[] {
  if (name === 'VBoxService') {
    if (args.includes('--disable-timesync')) return [];
    const what = "VirtualBox's VBoxService keeps setting the clock to the host's, unless the host has turned that off";
    return sets('warning', what, 'start VBoxService with --disable-timesync');
  }
  if (name === 'qemu-ga') {
    const isBlocked = /(^| )(-b|--block-rpcs|--blacklist)[ =]?\S*guest-set-time/.test(args.join(' '));
    const what = 'qemu-ga sets the clock when the host asks, as after a restore or a migration';
    return isBlocked ? [] : sets('info', what, 'start qemu-ga with "-b guest-set-time", or leave it and run the agent');
  }
  if (vmwareSyncs) {
    return sets(
      'warning',
      "VMware Tools keep setting the clock to the host's",
      'run "vmware-toolbox-cmd timesync disable"',
    );
  }
  const check = vmwareSyncs === null ? 'check that "vmware-toolbox-cmd timesync status" says Disabled; ' : '';
  return sets('info', 'VMware Tools may set the clock after a snapshot or a migration', `${check}${KEEP_HOST_RIGHT}`);
}
