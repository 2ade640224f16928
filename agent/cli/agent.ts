import '../process/small-heap.ts';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { systemClocks } from '../../client/clocks.ts';
import { type Address, parseAddress } from '../address.ts';
import { startAgent } from '../agent.ts';
import { errorCode, UsageError } from '../errors.ts';
import { connectSystemd } from '../host/systemd.ts';
import { readTls, readToken } from '../http/credentials.ts';
import { createLogger } from '../log.ts';
import { within } from '../process/within.ts';
import type { Settings } from '../settings.ts';
import { defaultStateFolder } from '../store/folder.ts';
import { readDuration, readFlag } from './values.ts';

interface AgentFlags {
  readonly listen?: readonly string[];
  readonly stateDir?: string;
  readonly stepThreshold: string;
  readonly maxError: string;
  readonly settle: string;
  readonly chronyAddress?: string;
  readonly chronyTransport: Settings['chronyTransport'];
  readonly chronyInterval: string;
  readonly chronyConfig?: string;
  readonly journal: 'on' | 'off';
  readonly journalDir?: string;
  readonly native: 'auto' | 'off';
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tokenFile?: string;
}

/** Covers a poll that waits out both loopback addresses, and a busy host. */
const POLL_ALLOWANCE_MS = 3000;

export async function runAgent(flags: AgentFlags): Promise<void> {
  const settings = await readSettings(flags);
  const signalled = new Promise<string>((resolve) => {
    // These stay, so that a second signal does not cut the stop short and leave a child behind.
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, resolve);
  });
  const log = createLogger(process.stdout);
  const systemd = await connectSystemd(settings.native, (message) => log.warn(message));
  const agent = await startAgent(settings, { clocks: systemClocks, log, onTick: systemd.feedWatchdog });
  systemd.ready();
  const signal = await signalled;
  await agent.stop();
  log.info(`stopped by ${signal}`);
  // A log reader that has stalled would keep the process alive.
  await within(500, new Promise((resolve) => process.stdout.write('', resolve)));
  process.exit(0);
}

async function readSettings(flags: AgentFlags): Promise<Settings> {
  const chronyIntervalMs = readDuration('--chrony-interval', flags.chronyInterval, '50ms', '1m');
  const optional = <Value>(flag: string, text: string | undefined, read: (text: string) => Value) =>
    text === undefined ? null : readFlag(flag, text, read);
  return {
    listen: (flags.listen ?? ['127.0.0.1:9723']).map((text) => readFlag('--listen', text, parseAddress)),
    credentials: {
      tls: await readTls(flags.tlsCert, flags.tlsKey),
      token: flags.tokenFile === undefined ? null : readToken(flags.tokenFile),
    },
    stateDir: readFlag('--state-dir', flags.stateDir ?? defaultStateFolder(), absolutePath),
    chronyAddress: optional('--chrony-address', flags.chronyAddress, (text) => chronyAddress(text, flags)),
    chronyTransport: flags.chronyTransport,
    chronyIntervalMs,
    chronyConfig: optional('--chrony-config', flags.chronyConfig, (text) => existing('file', text)),
    journal: flags.journal === 'on',
    journalDir: optional('--journal-dir', flags.journalDir, (text) => existing('folder', text)),
    native: flags.native === 'auto',
    policy: {
      stepThresholdMs: readDuration('--step-threshold', flags.stepThreshold, '5ms', '1h'),
      maxErrorMs: readDuration('--max-error', flags.maxError, '0.001ms', '1d'),
      settleMs: readDuration('--settle', flags.settle, '0s', '10m'),
      staleAfterMs: 2 * chronyIntervalMs + POLL_ALLOWANCE_MS,
    },
  };
}

function chronyAddress(text: string, { chronyTransport }: AgentFlags): Address {
  const address = parseAddress(text);
  if (address.kind === 'tcp' && address.port === 0) throw new UsageError("give chronyd's cmdport, usually 323");
  if (address.kind === 'unix' && chronyTransport === 'udp') {
    throw new UsageError("only chronyc can use chronyd's socket; drop --chrony-transport udp");
  }
  return address;
}

function absolutePath(text: string): string {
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
