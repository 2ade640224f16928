import '../agent/process/small-heap.ts';
import { startAgent } from '../agent/agent.ts';
import { COLLECTORS } from '../agent/collectors.ts';
import { serverName } from '../agent/evidence/sntp/time-server.ts';
import { type CredentialFiles, readTls } from '../agent/outputs/http/credentials.ts';
import { createLogger } from '../agent/outputs/log.ts';
import type { Settings } from '../agent/settings.ts';
import { defaultStateFolder } from '../agent/store/default-folder.ts';
import { connectSystemd } from '../agent/systemd-notify.ts';
import { type HostAndPort, parseAddress, parseServer } from '../base/address.ts';
import { bootId } from '../base/boot-id.ts';
import { systemClocks } from '../base/clocks.ts';
import { UsageError } from '../base/errors.ts';
import { within } from '../base/process/within.ts';
import { readToken } from '../base/small-file.ts';
import { readDuration, readFlag } from '../tools/flag-values.ts';
import { absolutePath, type HostFlags, readHostFlags } from './host-flags.ts';

interface AgentFlags extends HostFlags, CredentialFiles {
  readonly listen?: readonly string[];
  readonly stateDir?: string;
  readonly clockboundDir?: string;
  readonly stepThreshold: string;
  readonly maxError: string;
  readonly settle: string;
  readonly maxJump: string;
  readonly witness?: readonly string[];
  readonly resample: 'on' | 'off';
  readonly rtc: string;
  readonly chronyInterval: string;
  readonly bootIdCheck: 'on' | 'off';
}

/** Covers a poll that waits out both loopback addresses, and a busy host. */
const POLL_ALLOWANCE_MS = 3000;
const MOST_WITNESSES = 16;

export async function runAgent(flags: AgentFlags): Promise<void> {
  const settings = await readSettings(flags);
  const signalled = new Promise<string>((resolve) => {
    // These stay, so that a second signal does not cut the stop short and leave a child behind.
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, resolve);
  });
  const log = createLogger(process.stdout);
  const systemd = await connectSystemd(settings.native, (message) => log.warn(message));
  const agent = await startAgent(settings, {
    clocks: systemClocks,
    collectors: COLLECTORS,
    log,
    onTick: systemd.feedWatchdog,
  });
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
  const witnesses = readWitnesses(flags.witness ?? []);
  return {
    listen: (flags.listen ?? ['127.0.0.1:9723']).map((text) => readFlag('--listen', text, parseAddress)),
    credentials: {
      tls: await readTls(flags.tlsCert, flags.tlsKey),
      token: flags.tokenFile === undefined ? null : readToken(flags.tokenFile),
      bootId: flags.bootIdCheck === 'on' ? bootId() : undefined,
    },
    credentialFiles: flags,
    stateDir: readFlag('--state-dir', flags.stateDir ?? defaultStateFolder(), absolutePath),
    clockboundDir: flags.clockboundDir ? readFlag('--clockbound-dir', flags.clockboundDir, absolutePath) : undefined,
    ...readHostFlags(flags),
    chronyIntervalMs,
    witnesses,
    rtc: flags.rtc === 'off' ? null : readFlag('--rtc', flags.rtc, absolutePath),
    policy: {
      stepThresholdMs: readDuration('--step-threshold', flags.stepThreshold, '5ms', '1h'),
      maxErrorMs: readDuration('--max-error', flags.maxError, '0.001ms', '1d'),
      settleMs: readDuration('--settle', flags.settle, '0s', '10m'),
      maxJumpMs: readDuration('--max-jump', flags.maxJump, '1s', '36500d'),
      resample: flags.resample === 'on',
      witnesses: witnesses.map(serverName),
      staleAfterMs: 2 * chronyIntervalMs + POLL_ALLOWANCE_MS,
    },
  };
}

function readWitnesses(texts: readonly string[]): HostAndPort[] {
  const servers = texts.filter(Boolean).map((text) => readFlag('--witness', text, parseServer));
  if (servers.length > MOST_WITNESSES) throw new UsageError(`--witness: name at most ${MOST_WITNESSES}`);
  return [...new Map(servers.map((server) => [serverName(server), server])).values()];
}
