import { parseArgs } from 'node:util';
import { chronydCommandLine } from '../../agent/evidence/chrony/config/find.ts';
import { last } from '../../agent/evidence/chrony/config/values.ts';
import type { Daemon } from '../../agent/evidence/host/daemons.ts';
import { POLLED_DAEMONS } from '../../agent/evidence/polled-daemons.ts';
import { PTP4L } from '../../agent/evidence/ptp4l/adapter.ts';
import { Fault } from '../../base/fault.ts';
import { type DoctorFinding, finding, warningIf } from './catalogue.ts';
import { configOf, type HostReadings } from './read-host.ts';

type Role = 'steers' | 'may steer' | 'watches';

const PHC2SYS_OPTIONS = Object.fromEntries(
  [...'cdEfFiILlMnNOPRsStuz'].map((short) => [short, { type: 'string', short, multiple: true } as const]),
);

const HABITS: Readonly<Record<string, string>> = {
  'systemd-timesyncd': 'steps any offset of 0.4 s or more, at any time, and logs nothing of it',
  ntpd: 'by default steps an offset over 128 ms that lasts 5 minutes',
  'ntpd-rs': 'by default steps any offset over 10 ms, at any time',
};

function roleOf(daemon: Daemon): Role {
  if (daemon.name === 'phc2sys') return roleOfPhc2sys(daemon);
  // It may be a master, feed chronyd, or steer only a network card.
  if (daemon.name === 'ptp4l') return 'watches';
  if (daemon.name !== 'chronyd') return 'steers';
  const { x, q, Q, p } = chronydCommandLine(daemon).values;
  return x || q || Q || p ? 'watches' : 'steers';
}

/** It may steer a network card's clock and not the system's, or only hand its samples to chronyd. */
function roleOfPhc2sys({ args }: Daemon): Role {
  const { values } = parseArgs({ args: [...args], options: PHC2SYS_OPTIONS, strict: false });
  const sinks = [values.c ?? 'CLOCK_REALTIME'].flat();
  const setsSystemClock = values.a ? values.r : sinks.some((sink) => /^CLOCK_REALTIME$/i.test(`${sink}`));
  if (!setsSystemClock || args.some((arg) => /(ntpshm|refclock_sock|nullf)$/.test(arg))) return 'watches';
  // Its config file can choose the servo too, and a hidden process shows no arguments.
  return args.length === 0 || (values.f && !values.E) ? 'may steer' : 'steers';
}

/** One chronyd is two processes with the same arguments. Two with different configs are two daemons. */
function labelsOf(daemons: readonly Daemon[], role: Role): string[] {
  const labels = daemons
    .filter((daemon) => roleOf(daemon) === role)
    .map((daemon) => {
      const config = daemon.name === 'chronyd' && chronydCommandLine(daemon).values.f;
      return config ? `chronyd -f ${config}` : daemon.name;
    });
  return [...new Set(labels)];
}

export function judgeDaemons(readings: HostReadings): DoctorFinding[] {
  const { daemons, chrony, other, settings, agent } = readings;
  // Where ptp4l is the evidence, phc2sys is its other half.
  const isRival = (name: string) => name !== 'phc2sys' || other?.daemon.id !== 'ptp4l';
  const steering = [...new Set([...labelsOf(daemons, 'steers'), ...(other ? [other.daemon.name] : [])])].filter(
    isRival,
  );
  const suspects = [...new Set([...steering, ...labelsOf(daemons, 'may steer')])].filter(isRival);
  const ptp4lFault = daemons.some(({ name }) => name === 'ptp4l') && readings.silent?.ptp4l;
  const chronydRuns = daemons.some(({ name }) => name === 'chronyd');
  const findings = suspects.length > 1 ? [competition(steering, suspects)] : [];

  if (
    chrony instanceof Fault &&
    settings.daemons.includes('chrony') &&
    (chronydRuns || settings.chronyAddress || chrony.reason !== 'unavailable')
  ) {
    findings.push(unreachable(chrony, chronydRuns, readings));
  }
  const [keeper] = suspects;
  // The kernel cannot stand in for it: linuxptp tells the kernel no error, whatever the offset.
  if (ptp4lFault && suspects.every((name) => name === 'phc2sys')) {
    const message = `the clock's error is not known: ptp4l runs, but ${ptp4lFault}`;
    findings.push(finding('daemon_unreachable', 'warning', message, PTP4L.unreachable.fixIfRunning));
  } else if (keeper && suspects.length === 1 && !keeper.startsWith('chronyd')) {
    const habit = HABITS[keeper] ? `, and ${HABITS[keeper]}` : '';
    const message = `${keeper} keeps this clock${habit}; its ${other ? 'config is' : 'state and config are'} not audited`;
    const silent = POLLED_DAEMONS.find(({ daemon }) => !other && daemon.name === keeper)?.daemon.unreachable
      .fixIfRunning;
    const fix = silent ? `so that it can be asked, ${silent}` : 'run the agent, with --witness for a second opinion';
    findings.push(finding('other_daemon', 'info', message, fix));
  } else if (!keeper && chronydRuns) {
    const message =
      'chronyd runs with -x, so it measures the clock and never corrects it, and no other daemon is in sight';
    findings.push(
      finding('clock_not_steered', 'info', message, 'in a container, audit its host; elsewhere, remove -x'),
    );
  } else if (!keeper && chrony instanceof Fault) {
    // From inside a container the host's daemon is out of sight, but the agent sees its work in the kernel.
    const isKept = 'health' in agent && agent.health.state === 'ok';
    const message = isKept
      ? 'no time daemon is in sight, though the agent sees the clock kept right'
      : 'no time daemon was found; a clock that drifts by 15 ppm is 1 s wrong within 19 hours';
    const fix =
      'install and start chrony ("apt install chrony" or "dnf install chrony"); in a container, audit its host';
    findings.push(finding('no_time_daemon', warningIf(!isKept), message, fix));
  }
  return findings;
}

function competition(steering: readonly string[], suspects: readonly string[]): DoctorFinding {
  const isSure = steering.length > 1;
  const habit = suspects.flatMap((name) => (HABITS[name] ? [`; ${name} ${HABITS[name]}`] : [])).join('');
  const fixes = [
    'keep one, and stop and disable the rest',
    suspects.includes('systemd-timesyncd') && ', as with "systemctl disable --now systemd-timesyncd"',
    suspects.includes('phc2sys') && '; phc2sys can feed chronyd in place of steering, with "-E ntpshm"',
  ];
  return finding(
    'competing_daemon',
    warningIf(isSure),
    `${suspects.join(' and ')} ${isSure ? 'each' : 'may each'} steer the clock, and undo each other's corrections${habit}`,
    fixes.filter(Boolean).join(''),
  );
}

function unreachable({ message, reason }: Fault, chronydRuns: boolean, readings: HostReadings): DoctorFinding {
  const config = configOf(readings);
  const port = config && last(config, 'cmdport');
  const address = readings.settings.chronyAddress;
  const askedPort = address?.kind === 'tcp' ? address.port : 323;
  let fix = chronydRuns
    ? 'check --chrony-address, and that chronyd is not stopped or frozen'
    : 'start chronyd, or check --chrony-address';
  if (reason === 'not_permitted') fix = 'run this as root';
  else if (port && address?.kind !== 'unix' && Number(port.args[0]) !== askedPort) {
    fix =
      Number(port.args[0]) === 0
        ? `${port.place} closes its port; run this as root, with --chrony-address unix:/run/chrony/chronyd.sock`
        : `${port.place} moves its port; use --chrony-address 127.0.0.1:${port.args[0]}`;
  }
  return finding('chrony_unreachable', 'warning', `the clock's error is not known: ${message}`, fix);
}
