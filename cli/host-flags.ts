// The flags that say where a host's time daemon and journal are, which `agent` and `doctor` share.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { HostSettings } from '../agent/evidence/host-settings.ts';
import { type Address, type HostAndPort, parseAddress, parseSocketPath } from '../base/address.ts';
import { errorCode, UsageError } from '../base/errors.ts';
import { DAEMON_IDS, type DaemonId } from '../base/health.ts';
import { readFlag } from '../tools/flag-values.ts';

export interface HostFlags {
  readonly daemon?: 'auto' | DaemonId;
  readonly ntpdAddress?: string;
  readonly ntpdRsSocket?: string;
  readonly dbusSocket?: string;
  readonly ptp4lSocket?: string;
  readonly ptpClock?: string;
  readonly native?: 'auto' | 'off';
  readonly chronyAddress?: string;
  readonly chronyTransport: HostSettings['chronyTransport'];
  readonly chronyConfig?: string;
  readonly journal: 'on' | 'off';
  readonly journalDir?: string;
}

export function readHostFlags(flags: HostFlags): HostSettings {
  const optional = <Value>(flag: string, text: string | undefined, read: (text: string) => Value) =>
    text === undefined ? null : readFlag(flag, text, read);
  const socket = (flag: string, text: string) => readFlag(flag, text, parseSocketPath).path;
  return {
    daemons: daemonsAsked(flags),
    ntpdAddress: readFlag('--ntpd-address', flags.ntpdAddress ?? '127.0.0.1:123', ntpdAddress),
    ntpdRsSocket: socket('--ntpd-rs-socket', flags.ntpdRsSocket ?? '/run/ntpd-rs/observe'),
    dbusSocket: socket('--dbus-socket', flags.dbusSocket ?? '/run/dbus/system_bus_socket'),
    ptp4lSocket: flags.ptp4lSocket === undefined ? null : socket('--ptp4l-socket', flags.ptp4lSocket),
    ptpClock: optional('--ptp-clock', flags.ptpClock, absolutePath),
    native: flags.native !== 'off',
    chronyAddress: optional('--chrony-address', flags.chronyAddress, (text) => chronyAddress(text, flags)),
    chronyTransport: flags.chronyTransport,
    chronyConfig: optional('--chrony-config', flags.chronyConfig, (text) => existing('file', text)),
    journal: flags.journal === 'on',
    journalDir: optional('--journal-dir', flags.journalDir, (text) => existing('folder', text)),
  };
}

/** Whoever says where a daemon is means that daemon, and not another that the host may run. */
function daemonsAsked({ daemon, ...flags }: HostFlags): readonly DaemonId[] {
  if (daemon) return daemon === 'auto' ? DAEMON_IDS : [daemon];
  const places = {
    chrony: flags.chronyAddress,
    ntpd: flags.ntpdAddress,
    'ntpd-rs': flags.ntpdRsSocket,
    timesyncd: flags.dbusSocket,
    ptp4l: flags.ptp4lSocket,
  };
  const named = DAEMON_IDS.filter((id) => places[id] !== undefined);
  return named.length > 0 ? named : DAEMON_IDS;
}

function ntpdAddress(text: string): HostAndPort {
  const address = parseAddress(text);
  if (address.kind === 'unix' || address.port === 0)
    throw new UsageError("give ntpd's address and port, usually 127.0.0.1:123");
  return address;
}

function chronyAddress(text: string, { chronyTransport }: HostFlags): Address {
  const address = parseAddress(text);
  if (address.kind === 'tcp' && address.port === 0) throw new UsageError("give chronyd's cmdport, usually 323");
  if (address.kind === 'unix' && chronyTransport === 'udp') {
    throw new UsageError("only chronyc can use chronyd's socket; drop --chrony-transport udp");
  }
  return address;
}

export function absolutePath(text: string): string {
  if (text === '') throw new UsageError('give a path');
  return resolve(text);
}

function existing(kind: 'file' | 'folder', text: string): string {
  const path = absolutePath(text);
  try {
    if (statSync(path).isDirectory() === (kind === 'folder')) return path;
  } catch (error) {
    // The collector says so, and the agent runs without it.
    if (errorCode(error) === 'EACCES') return path;
  }
  throw new UsageError(`there is no such ${kind}; check the path`);
}
